import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.util.List;
import javax.tools.*;

/** Prints the classes and operations of the files given, as javac parses them. */
public class Units {
    static SourcePositions positions;

    public static void main(String[] paths) throws Exception {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        var files = compiler.getStandardFileManager(null, null, null).getJavaFileObjects(paths);
        JavacTask task = (JavacTask) compiler.getTask(null, null, null, null, null, files);
        positions = Trees.instance(task).getSourcePositions();
        for (CompilationUnitTree file : task.parse()) list(file, file.getTypeDecls());
    }

    static void list(CompilationUnitTree file, List<? extends Tree> members) {
        for (Tree member : members) {
            if (!(member instanceof ClassTree || member instanceof MethodTree)) continue;
            System.out.println(file.getSourceFile().getName()
                + (member instanceof ClassTree ? "\tclass\t" : "\toperation\t")
                + file.getLineMap().getLineNumber(positions.getStartPosition(file, member)) + "\t"
                + file.getLineMap().getLineNumber(positions.getEndPosition(file, member) - 1));
            if (member instanceof ClassTree type) list(file, type.getMembers());
        }
    }
}
