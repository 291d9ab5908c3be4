package clinic;

import java.lang.annotation.*;
import java.util.ArrayList;
import java.util.List;

@Retention(RetentionPolicy.RUNTIME)
@interface Audited {}

@Inherited
@Retention(RetentionPolicy.RUNTIME)
@interface Service {}

@Service
public class Ward {
    @Audited List<String> patients = new ArrayList<>();

    @Audited
    public void admit(String name) {
        patients.add(name);
    }

    public String discharge(int bed) {
        return patients.remove(bed);
    }
}

class Theatre extends Ward {
    @Override
    public void admit(String name) {
        super.admit(name.trim());
    }
}

class Desk {
    void book(Ward ward, Theatre theatre) {
        ward.admit("a");
        theatre.admit("b");
        theatre.discharge(0);
    }
}
