import pytest

from tropism.core.errors import InputWarning

APP = """package shop;
import org.springframework.context.annotation.*;
import org.springframework.stereotype.*;
@Service @interface Facade {}
abstract class Base {
    public void inherited() {}
    public void overridden() {}
}
@Repository("shelf") class Store extends Base {
    public void overridden() {}
    protected void guarded() { new Runnable() { public void run() {} }; }
    private void hidden() {}
    public static void shared() {}
    public final void sealed() {}
}
@Facade class Till { void ring() {} }
class Order { public void plain() {} }
interface Clock { void now(); }
class WallClock implements Clock { public void now() {} }
@Configuration class Wiring { @Bean static Clock clock() { return new WallClock(); } }
class Mailer { public void send() {} }
interface Orders extends org.springframework.data.repository.CrudRepository<Order, Long> {
    Order findByName(String name);
}
"""
ASPECT = """package shop;
import org.aspectj.lang.annotation.*;
@Aspect {} class Timing {{ @Before("{}") public void time() {{}} public void other() {{}} }}
"""
COMPONENT = "@org.springframework.stereotype.Component"
BEANS = '<beans xmlns="http://www.springframework.org/schema/beans">{}</beans>'


@pytest.fixture
def advised(measured):
    def lines(pointcut, marks=COMPONENT, files=None, **options):
        sources = {"App.java": APP, "Timing.java": ASPECT.format(marks, pointcut), **(files or {})}
        result = measured(sources, **options)
        assert not result.unresolved
        return result.weavers["shop.Timing"], sorted(point.line for point in result.advised)

    return lines


@pytest.mark.parametrize(
    ("pointcut", "lines"),
    [
        ("within(shop..*)", [6, 10, 11, 16, 19, 23]),
        ("within(shop.Store)", [10, 11]),
        ("execution(public * shop.Base+.*(..))", [6, 10]),
        ("bean(shelf) or bean(t*)", [6, 10, 11, 16]),
        ("bean(clock)", [19]),
        ("@target(org.springframework.stereotype.Repository)", [6, 10, 11]),
        ("target(shop.Clock) && !bean(orders)", [19]),
    ],
)
def test_proxies_advise_the_overridable_methods_of_beans(advised, pointcut, lines):
    assert advised(pointcut) == ("spring", lines)


def test_beans_and_aspects_may_be_declared_in_xml(advised):
    beans = '<bean class="shop.Timing"/><bean id="post" class="shop.Mailer"/>'
    files = {"context.xml": BEANS.format(beans + '<!-- <bean class="shop.Order"/> -->')}
    assert advised("within(Mailer || Order)", "", files) == ("spring", [21])


@pytest.mark.parametrize(
    ("pointcut", "marks", "files", "options"),
    [
        ("execution(* hidden())", "", {}, {}),
        ("execution(* hidden()) || call(* absent())", COMPONENT, {}, {}),
        ("execution(* hidden())", COMPONENT, {"pom.xml": "<a>aspectj-maven-plugin</a>"}, {}),
        ("execution(* hidden())", COMPONENT, {}, {"weaver": "ajc"}),
    ],
)
def test_other_aspects_are_woven_as_by_ajc(advised, pointcut, marks, files, options):
    assert advised(pointcut, marks, files, **options) == ("ajc", [12])


def test_without_declared_beans_any_class_may_be_one(advised):
    files = {"App.java": "package shop; class A { void f() {}\n private void g() {} }"}
    with pytest.warns(InputWarning, match="every class is taken for one"):
        assert advised("within(A)", "", files, weaver="spring") == ("spring", [1])
