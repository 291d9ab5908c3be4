package port;

import java.io.IOException;
import java.util.*;

public abstract class Vessel implements Comparable<Vessel>, Movable {
    public static final int LIMIT = 10 * 4;
    static int launched = 0;
    protected final List<Crate> hold = new ArrayList<>();
    String name;
    double speed;

    static {
        launched = 1;
    }

    Vessel() {
        this("nameless");
    }

    protected Vessel(String name) {
        this.name = name;
        launched++;
    }

    public abstract int draught();

    public void move(double miles) {
        speed += miles;
    }

    public void load(Crate crate) throws IOException {
        if (hold.size() > LIMIT) throw new IOException("full");
        hold.add(crate);
    }

    public void load(Crate... crates) throws IOException {
        for (Crate crate : crates) load(crate);
    }

    void load(int weight) {
        hold.add(new Crate(weight));
    }

    void load(long weight) {
        load((int) weight);
    }

    public int compareTo(Vessel other) {
        return draught() - other.draught();
    }

    static Vessel larger(Vessel a, Vessel b) {
        return a.compareTo(b) > 0 ? a : b;
    }

    public List<Crate> getHold() {
        return hold;
    }
}

interface Movable {
    void move(double miles);
}

class Tug extends Vessel implements Runnable {
    public int draught() {
        return 2;
    }

    @Override
    public void
    move(double miles) {
        super.move(miles / 2);
    }

    public synchronized void run() {
        move(1);
    }
}

final class Barge extends Vessel {
    Barge(String name) {
        super(name);
    }

    public int draught() {
        return hold.isEmpty() ? 1 : hold.get(0).weight();
    }
}
