package port.dock;

public class Crane<T> {
    T load;

    public T held() {
        return load;
    }

    public void setLoad(T load) {
        this.load = load;
    }

    public static <V extends port.Vessel> V serve(V vessel) {
        vessel.move(0);
        return vessel;
    }
}
