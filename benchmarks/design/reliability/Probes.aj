package probes;

import java.util.*;

// Aspects that fit any program in the package `subject`.
aspect Tracing { before(): execution(* subject..*(..)) {} }
aspect Construction { before(): execution(subject..new(..)) {} }
aspect Initialising { before(): initialization(subject..*.new(..)) {} }
aspect Creation { before(): call(subject..*.new(..)) {} }
aspect Calls { before(): call(* subject..*.*(..)) {} }
aspect Commands { before(): call(public !static void subject..*.*(..)) && args(String, ..) {} }
aspect Queries { after() returning(String text): call(* subject..*.*()) {} }
aspect Containers { before(): call(* Collection+.*(..)) || call(* Map.*(..)) {} }
aspect Targets { before(List list): call(* *(..)) && target(list) && !call(* Object.*(..)) {} }
aspect Failures { before(): call(Throwable+.new(..)) || handler(*) {} }
aspect Reads { before(): get(* subject..*.*) {} }
aspect Writes { before(): set(* subject..*.*) && !withincode(new(..)) {} }
