package library;

import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;

public class Member {
    private static final Logger LOG = Logger.getLogger("members");
    final List<Book> books = new ArrayList<>();
    private int owed;

    public void fine(int pence) {
        LOG.info("fined " + pence);
        owed += pence;
    }
}
