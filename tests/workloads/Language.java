// main > checkout > addUp, called often enough to be compiled.
public class Language {
    static long addUp(long state) {
        for (int i = 0; i < 10000; i++)
            state = (state ^ state >>> 29) * 0x9e3779b97f4a7c15L;
        return state;
    }

    static long checkout(long seed) {
        return addUp(seed) + 1;
    }

    public static void main(String[] arguments) {
        long total = 1;
        for (int i = 0; i < 40000; i++)
            total = checkout(total);
        System.out.println("{\"pid\": " + ProcessHandle.current().pid() + ", \"total\": " + total + "}");
    }
}
