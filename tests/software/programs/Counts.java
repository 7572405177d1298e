// SPDX-License-Identifier: MIT
class Counts {
    public static void main(String[] arguments) {
        long[] counts = new long[4 << 20];
        counts[arguments.length]++;
        System.out.println(counts[0]);
    }
}
