volatile int seen;

int library(int x) {
    for (int bit = 0; bit < 5; bit++) {
        if (x >> bit & 1) seen += bit;
    }
    return x + 2;
}
