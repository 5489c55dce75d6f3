package till;

public class Rounding {
    public static int toFive(int cents) {
        return (cents + 2) / 5 * 5;
    }
}
