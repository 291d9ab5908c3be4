package port;

import static port.Vessel.larger;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import port.dock.Crane;

public class Harbour {
    final Map<String, Vessel> moored = new HashMap<String, Vessel>();
    Crane<Crate> crane = new Crane<>();
    Tug tug = new Tug();

    void shift(Movable thing, Object unknown) {
        thing.move(1);
        tug.move(2);
        moored.get("a").move(3);
        ((Vessel) unknown).move(4);
        crane.held().move(5);
        larger(tug, new Barge("b"))
            .getHold()
            .get(0)
            .seal()
            .move(6);
        unknown.toString();
        tug.toString();
        crane.held().toString();
        for (Map.Entry<String, Vessel> entry : moored.entrySet()) {
            entry.getValue().draught();
        }
    }

    int fill(Vessel vessel, short little) {
        try {
            vessel.load(new Crate(1));
            vessel.load(new Crate(1), new Crate(2));
            vessel.load(little);
            vessel.load(little * 2L);
            vessel.load(
                new Crate(
                    3));
        } catch (IOException failure) {
            System.err.println(failure.getMessage());
        } catch (RuntimeException failure) {
            return -1;
        }
        vessel.hold.get(0).inner[0].weight = 4;
        return vessel.hold.size();
    }

    void later(final Barge barge) {
        new Thread(new Runnable() {
            public void run() {
                barge.move(7);
                fill(barge, (short) 1);
            }
        }).start();
        barge.getHold().forEach(crate -> crate.seal());
        barge.getHold().stream().map(crate -> crate.seal()).findFirst().get().weight();
        class Pilot {
            void steer() {
                tug.run();
            }
        }
        new Pilot().steer();
    }

    class Office {
        Crate tug = new Crate(0);

        void file() {
            tug.move(8);
            Harbour.this.tug.move(9);
            Crate.Size.SMALL.other();
        }
    }
}
