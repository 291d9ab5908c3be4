package port;

import java.io.IOException;
import java.util.*;
import port.dock.*;

aspect ByInterface { before(): call(void Movable.move(double)) {} }
aspect BySubclass { before(): call(* Tug.*(..)) {} }
aspect ByParent { before(): call(* Vessel.move(..)) {} }
aspect ByTarget { before(Tug tug): call(void move(..)) && target(tug) {} }
aspect NotTarget { before(): call(void move(..)) && !target(Vessel) {} }
aspect ByThis { before(): call(* port..*(..)) && this(Runnable) {} }
aspect Overload { before(): call(void load(int)) {} }
aspect Varargs { before(): call(* load(Crate...)) {} }
aspect NoVarargs { before(): call(* load(Crate[])) {} }
aspect Arguments { before(long weight): call(* port.*.*(..)) && args(weight) {} }
aspect LastArgument { before(): execution(* *(..)) && args(.., Barge) {} }
aspect Throwing { before(): call(* *(..) throws IOException) {} }
aspect NotThrowing { before(): execution(* load(..) throws !IOException) {} }
aspect Thrown { after() throwing(IOException e): call(* Vessel.*(..)) {} }
aspect Returned { after() returning(Crate crate): call(* port..*(..)) {} }
aspect Statics { before(): call(static * *(..)) && within(Harbour) {} }
aspect NotPublic { before(): execution(!public !static * port.*.*(..)) {} }
aspect Executions { before(): execution(* Vessel.*(..)) {} }
aspect Generic { before(): execution(* Comparable.compareTo(..)) || call(* Crane.held()) {} }
aspect Nested { before(): execution(* Harbour..*(..)) {} }
aspect Makers { before(): call(Vessel+.new(..)) || call(Crate.new(int)) {} }
aspect Bodies { before(): execution((Vessel+ || Crate || Harbour.*).new(..)) {} }
aspect Starts { before(): initialization((Movable+ && !Barge).new(..)) {} }
aspect Earlier { before(): preinitialization(Vessel+.new(..)) {} }
aspect Loading { before(): staticinitialization(Vessel+ || Crate) {} }
aspect Reads { before(): get(* Vessel.*) {} }
aspect Writes { before(): set(!static * port..*) && !within(*Size) {} }
aspect Numbers { after(int value): set(int *) && args(value) {} }
aspect Catches { before(): handler(Exception+) && !handler(RuntimeException) {} }
aspect Inside { before(): withincode(* Harbour.fill(..)) && call(* *(..)) {} }
aspect InMaker { before(): withincode(Harbour.new(..)) && call(new(..)) {} }
aspect Library { before(): call(* Collection+.add(..)) || call(* Iterator.next()) {} }
aspect Printing { before(): call(* java.io.PrintStream.print*(String)) {} }
aspect Text { before(): call(String Crate.toString()) || call(* Tug.toString()) {} }
aspect Getters { before(): call(* get(..)) && target(Map) || execution(List<Crate> get*()) {} }
aspect Chained { before(): call(* Crate.*(..)) {} }
aspect Flow { before(): call(* run()) && cflow(execution(* later(..))) && if(Vessel.launched > (1)) {} }
aspect Never { before(): call(* run()) && if(false) {} }
aspect Package { before(): execution(* *(..)) && within(port.dock.*) {} }
aspect Advice { before(): adviceexecution() && within(Tracking) {} }

abstract aspect Watching<T> {
    protected abstract pointcut where();

    pointcut what(): call(* T.*(..));

    before(): what() && where() {}
}

aspect WatchingCrates extends Watching<Crate> {
    protected pointcut where(): within(Harbour.Office);
}

aspect WatchingBarges extends Watching<Barge> perthis(where()) {
    protected pointcut where(): Cuts.inHarbour();

    pointcut what(): call(* draught()) || call(* larger(..));
}

class Cuts {
    public pointcut inHarbour(): within(Harbour) || within(Vessel);
}

privileged aspect Tracking {
    interface Tracked {}

    declare parents: Crate || Barge implements Tracked;
    declare warning: call(* nothing()): "never; called";

    int Tracked.scans = 0;

    public void Tracked.scan() {
        scans++;
    }

    public Crate Vessel.first() {
        return getHold().get(0);
    }

    static class Log extends java.lang.Object {
        void note(Vessel vessel) throws java.io.IOException {
            vessel.first().scan();
        }
    }

    Object around(Crate crate): execution(* seal()) && this(crate) {
        crate.scan();
        return proceed(crate);
    }
}

aspect Introduced { before(): call(* Tracking.Tracked+.*(..)) && !within(Harbour) {} }
aspect IntroducedBodies { before(): execution(* scan()) || execution(Crate Vessel.first()) {} }
