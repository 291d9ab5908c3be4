package port;

import java.awt.Canvas;
import java.awt.event.*;
import java.util.Vector;

class Chart extends Canvas implements ActionListener {
    static Vector marks = new Vector();
    int x, y;

    Chart() {
        super();
        setSize(1, 2);
        addMouseListener(new MouseAdapter() {
            public void mouseClicked(MouseEvent e) {
                set(e.getX());
            }
        });
    }

    void set(int x) {
        this.x = x;
        ((Crate) marks.elementAt(0)).seal();
    }

    Object[] all() {
        return marks.toArray();
    }

    public void actionPerformed(ActionEvent e) {
        switch (all().length) {
            case 1:
                Chart other = new Chart();
                other.setSize(getSize());
                break;
            default:
                java.util.Arrays.fill(all(), null);
        }
    }

    static aspect Redrawing {
        declare precedence: Redrawing, *;

        abstract private void Vessel.draw(Chart chart);
        private void Tug.draw(Chart chart) { chart.set(1); }
        private void Barge.draw(Chart chart) { chart.set(2); }
        Crate.new(Chart chart) { this(chart.x); }

        after () returning (Chart chart): call(Chart+.new(..)) {
            new Crate(chart);
            new Tug().draw(chart);
        }

        after(Chart chart) returning : call(void setSize(..)) && target(chart) {}
    }
}

aspect NamedLikeKeywords { before(): call(void set(*)) || call(* Chart+.set(int)) {} }
aspect Bracketed { before(): call(public int (MouseEvent || Chart).get*()) {} }
aspect Arrays { before(): call(Object[] *(..)) || call(* *(Object[], *)) {} }
aspect Drawing { before(): call(* draw(Chart)) || call(Crate.new(Chart)) {} }
aspect Listening { before(): execution(* java.util.EventListener+.*(..)) {} }
aspect Everything { before(): initialization((port.* && !(Vessel+ || Crate+)).new(..)) && within(Chart || Harbour || Redraw*) {} }
aspect PerType pertypewithin(Chart) { before(): execution(new(..)) {} }
