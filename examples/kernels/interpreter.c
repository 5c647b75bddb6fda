#include "checks.h"

uint64_t c_interpret(uint8_t *code, int64_t code_len, int64_t *stack, int64_t stack_len, int64_t input,
                     int64_t *result) {
    AT(stack, 0) = input;
    for (int64_t pc = 0, top = 0;;) {
        uint64_t x, y;
        switch (AT(code, pc++)) {
        case 0: x = AT(code, pc++); top++; break;
        case 1: x = AT(stack, AT(code, pc++)); top++; break;
        case 2: y = AT(code, pc++); x = AT(stack, top--); AT(stack, y) = x; continue;
        case 3: y = AT(stack, top--); x = AT(stack, top) + y; break;
        case 4: y = AT(stack, top--); x = AT(stack, top) - y; break;
        case 5: y = AT(stack, top--); x = AT(stack, top) * y; break;
        case 6: y = AT(code, pc++); if (AT(stack, top--) != 0) pc = y; continue;
        default: *result = AT(stack, top); return 0;
        }
        AT(stack, top) = x;
    }
}
