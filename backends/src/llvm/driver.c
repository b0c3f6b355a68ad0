typedef unsigned long long u64;
typedef u64 vector __attribute__((vector_size(16)));
#define FLOAT(x) ((union { unsigned bits; float value; }){x}).value
#define DOUBLE(x) ((union { u64 bits; double value; }){x}).value

long write(int file, const void *bytes, unsigned long size);
static int wrong, outside_calls;

static void say(const char *text) { while (*text) write(1, text++, 1); }
static void hex(u64 x) { if (x > 15) hex(x / 16); write(1, &"0123456789abcdef"[x % 16], 1); }
static u64 bits(const void *at, int size) {
  const unsigned char *byte = at;
  int big = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
  return size ? bits(byte + !big, size - 1) << 8 | byte[big ? size - 1 : 0] : 0;
}
static void check(const char *what, u64 actual, u64 expected, u64 mask) {
  if (!((actual ^ expected) & mask)) return;
  say(what), say(": expected 0x"), hex(expected), say(", got 0x"), hex(actual & mask), say("\n");
  wrong = 1;
}
static void check_nan(const char *what, u64 actual, u64 infinity) {
  if ((actual & (infinity | infinity - 1)) <= infinity) check(what, actual, infinity | 1, -1);
}
