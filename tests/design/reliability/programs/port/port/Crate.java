package port;

public class Crate {
    int weight;
    Crate[] inner = new Crate[0];

    public Crate(int weight) {
        this.weight = weight;
    }

    public int weight() {
        return weight;
    }

    public Crate seal() {
        return this;
    }

    public void move(double miles) {
    }

    public String toString() {
        return "crate";
    }

    public enum Size {
        SMALL,
        LARGE;

        Size other() {
            return this == SMALL ? LARGE : SMALL;
        }
    }
}
