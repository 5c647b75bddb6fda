#include "checks.h"

uint64_t c_crc32(uint8_t *data, int64_t data_len, int64_t *table, int64_t table_len, int64_t *result) {
    for (int64_t i = 0; i < 256; i++) {
        uint64_t r = i;
        for (int64_t k = 0; k < 8; k++) r = r & 1 ? r >> 1 ^ 0xedb88320 : r >> 1;
        AT(table, i) = r;
    }
    uint64_t crc = 0xffffffff;
    for (int64_t i = 0; i < data_len; i++) crc = crc >> 8 ^ AT(table, (AT(data, i) ^ crc) & 255);
    *result = crc ^ 0xffffffff;
    return 0;
}
