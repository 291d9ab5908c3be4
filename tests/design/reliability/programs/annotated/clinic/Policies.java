package clinic;

import org.aspectj.lang.JoinPoint;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.*;

@Aspect
class Auditing {
    @Pointcut("call(* clinic..*(..)) && @annotation(audited)")
    void marked(Audited audited) {}

    @Before("marked(audited)")
    public void record(JoinPoint point, Audited audited) {}

    @After("get(@clinic.Audited * *)")
    public void read() {}
}

@Aspect
abstract class Timing {
    @Pointcut
    abstract void scope();

    @Around("scope() && execution(!@clinic.Audited public * *(..))")
    public Object time(ProceedingJoinPoint point) throws Throwable {
        return point.proceed();
    }
}

@Aspect
class ServiceTiming extends Timing {
    @Pointcut("within(@clinic.Service *)")
    void scope() {}
}

@Aspect
class Results {
    @AfterReturning(pointcut = "call(* (@clinic.Service *).*(..))", returning = "name")
    public void seen(String name) {}
}
