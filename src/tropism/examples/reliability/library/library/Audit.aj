package library;

public aspect Audit {
    pointcut change(): call(void Book.*()) || call(void Member.fine(int));

    after() returning: change() {
        System.out.println(thisJoinPoint);
    }
}
