package library;

public class Book {
    private boolean onShelf = true;

    public void lend() {
        onShelf = false;
    }

    public void shelve() {
        onShelf = true;
    }
}
