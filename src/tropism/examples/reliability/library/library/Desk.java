package library;

import java.util.logging.Logger;

public class Desk {
    private static final Logger LOG = Logger.getLogger("desk");

    public void issue(Member member, Book book) {
        LOG.fine("issuing");
        book.lend();
        member.books.add(book);
    }

    public void takeBack(Member member, int daysLate) {
        member.books.remove(0).shelve();
        if (daysLate > 0) {
            member.fine(20 * daysLate);
        }
    }
}
