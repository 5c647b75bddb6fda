// A little of everything that makes control flow hard to count. EDITED is the next version of it.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATE __attribute__((noinline))
#ifdef EDITED
#define collatz count_steps
#endif

int library(int);
static jmp_buf escape;
static volatile int sink;

SEPARATE static int collatz(unsigned n) {
    int steps = 0;
    while (n > 1) {
        if (n & 1) { n = 3 * n + 1; sink = n; } else { n /= 2; sink ^= steps; }
        if (++steps > 1000) { puts("too long"); break; }
    }
    return steps;
}

SEPARATE static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

SEPARATE static void give_up(int n) { if (n % 7 == 3) longjmp(escape, 1); sink = n; }

SEPARATE int dispatch(int n, int x) {
#ifdef EDITED
    if (x < 0) { puts("negative"); return 0; }
#endif
    switch (n % 11) {
    case 0: return x * 3 + collatz(x & 63);
    case 1: sink = x; return x ^ 5;
    case 2: return fibonacci(n % 9) + 1;
    case 3: return library(x);
    case 4: sink += 4; return x / 7;
    case 6: sink -= x; return x % 13;
    case 20: puts("never"); return 1;
    default: return x + 1;
    }
}

SEPARATE int interpret(const unsigned char *code) {
    static const void *const handlers[] = {&&stop, &&add, &&twice, &&print};
    int value = 1;
    goto *handlers[*code++];
add: value += 3; sink = value; goto *handlers[*code++];
twice: value *= 2; goto *handlers[*code++];
print: printf("%d\n", value); goto *handlers[*code++];
stop: return value;
}

// The seldom arm starts with a call through the PLT, whose cost callgrind adds to that instruction.
SEPARATE void seldom(int n) { if (n % 5 == 0) { rand(); sink = 1; } }

SEPARATE int work(int rounds) {
    static const unsigned char code[] = {1, 2, 1, 1, 2, 0};
    static char text[64] = "abc";
    volatile int sum = 0;
    for (volatile int n = 0; n < rounds; n++) {
        if (setjmp(escape)) { sum += 5; continue; }
        give_up(n);
        seldom(n);
        text[3 + n % 8] = 'x';
        sum = (sum + dispatch(n, sum) + interpret(code + n % 3) + strlen(text)) & 0xffff;
    }
    return sum;
}

// With an argument, it stops before and after the work, so that a tracer can step through just that.
int main(int count, char **arguments) {
    if (count > 1) raise(SIGSTOP);
    int sum = work(60);
    if (count > 1) raise(SIGSTOP);
    printf("%d\n", sum);
    return 0;
}
