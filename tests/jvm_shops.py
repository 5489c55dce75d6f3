"""Small projects in Java, each with the statements of a run."""

MAIN, TEST = "src/main/java/shop", "src/test/java/shop"
TILL = f"{MAIN}/Till.java"

# In Java 8.
SHOP = {
    f"{MAIN}/Stock.java": """
        package shop;

        public interface Stock {
            int left(String item);

            void reserve(String item, int count);
        }
        """,
    f"{MAIN}/Line.java": """
        package shop;

        import java.math.BigDecimal;

        public class Line {
            public enum Size { SMALL, LARGE }

            private String item;
            private BigDecimal price;
            private Size size = Size.SMALL;

            public String getItem() { return item; }
            public void setItem(String item) { this.item = item; }
            public BigDecimal getPrice() { return price; }
            public void setPrice(BigDecimal price) { this.price = price; }
            public Size getSize() { return size; }
            public void setSize(Size size) { this.size = size; }
        }
        """,
    TILL: """
        package shop;

        import java.math.BigDecimal;
        import java.util.*;

        public class Till {
            private final Stock stock;
            private final List<Line> sold = new ArrayList<>();

            public Till(Stock stock) {
                this.stock = stock;
            }

            public BigDecimal sell(Line line, int count) {
                if (stock.left(line.getItem()) < count) {
                    throw new IllegalStateException("out of " + line.getItem());
                }
                stock.reserve(line.getItem(), count);
                sold.add(line);
                BigDecimal price = line.getPrice().multiply(BigDecimal.valueOf(count));
                return line.getSize() == Line.Size.LARGE ? price.add(BigDecimal.ONE) : price;
            }

            public static Map<String, Long> tally(List<String> items) {
                Map<String, Long> counts = new TreeMap<>();
                items.forEach(item -> counts.merge(item.trim(), 1L, Long::sum));
                return counts;
            }

            public static double mean(int... values) {
                return Arrays.stream(values).average().orElse(0) / 2;
            }
        }
        """,
}
SELLING = r"""
    Till till = new Till(new Stock() {
        public int left(String item) { return 5; }
        public void reserve(String item, int count) {}
    });
    Line line = new Line();
    line.setItem("té \"green\"\n");
    line.setPrice(new BigDecimal("2.50"));
    till.sell(line, 2);
    line.setSize(Line.Size.LARGE);
    till.sell(line, 5);
    try { till.sell(line, 6); } catch (IllegalStateException expected) { System.out.println(expected); }
    System.out.println(Till.tally(Arrays.asList("a", " b", "a")) + " " + Till.mean(1, 4));
    """
SELLING_BREAKS = (
    (TILL, "< count", "<= count"),
    (TILL, "stock.reserve(line.getItem(), count);", ""),
    (TILL, "item.trim()", "item"),
)

PRICES = f"{MAIN}/Prices.java"
_PRICES = """
    package shop;

    public class Prices {
        static final int RATE = 20;

        public static int tax(int net) {
            return net * RATE / 100;
        }

        public static int discount(int net, boolean member) {
            if (member) {
                return net / 10;
            }
            return 0;
        }

        public static String label(int net) {
            return "$" + net;
        }

        public static int unused() {
            return 1;
        }
    }
    """
_CART = """
    package shop;

    public class Cart {
        private final java.util.List<Integer> items = new java.util.ArrayList<>();

        public void add(int price) {
            items.add(price);
        }

        public int total() {
            return items.stream().mapToInt(price -> price + Prices.tax(price)).sum();
        }
    }
    """
_PRICES_TEST = """
    package shop;
    IMPORTS

    public class PricesTest {
        @Test public void taxes() {
            assertEquals(2, Prices.tax(10));
        }

        @Test public void discounts() {
            assertEquals(1, Prices.discount(10, true));
        }

        @Test public void labels() {
            assertTrue(!"none".equals(Prices.label(3)));
        }
    }
    """
_CART_TEST = """
    package shop;
    IMPORTS

    public class CartTest {
        private final Cart cart = new Cart();

        @Test public void startsEmpty() {
            assertEquals(0, cart.total());
        }

        @Test public void addsUp() {
            cart.add(10);
            assertEquals(12, cart.total());
        }
    }
    """
_IMPORTS = {
    "junit5": "import org.junit.jupiter.api.*; import static org.junit.jupiter.api.Assertions.*;",
    "junit4": "import org.junit.*; import static org.junit.Assert.*;",
}


def shop_with_tests(framework="junit5"):
    tests = {f"{TEST}/PricesTest.java": _PRICES_TEST, f"{TEST}/CartTest.java": _CART_TEST}
    written = {path: text.replace("IMPORTS", _IMPORTS[framework]) for path, text in tests.items()}
    return {PRICES: _PRICES, f"{MAIN}/Cart.java": _CART, **written}
