#if !__STDC_HOSTED__
static long system_call(long number, long a, long b, long c) {
#ifdef __aarch64__
  register long n __asm__("x8") = number, x __asm__("x0") = a, y __asm__("x1") = b, z __asm__("x2") = c;
  __asm__ volatile("svc 0" : "+r"(x) : "r"(n), "r"(y), "r"(z) : "memory");
#else
  register long n __asm__("a7") = number, x __asm__("a0") = a, y __asm__("a1") = b, z __asm__("a2") = c;
  __asm__ volatile("ecall" : "+r"(x) : "r"(n), "r"(y), "r"(z) : "memory");
#endif
  return x;
}
long write(int file, const void *bytes, unsigned long size) { return system_call(64, file, (long)bytes, size); }
void _start(void) { system_call(93, main(), 0, 0); }
void *memset(char *to, int byte, unsigned long size) { while (size--) to[size] = byte; return to; }
void *memmove(char *to, const char *from, unsigned long size) {
  for (unsigned long i = 0; i < size; i++) to < from ? (to[i] = from[i]) : (to[size - 1 - i] = from[size - 1 - i]);
  return to;
}
void *memcpy(char *to, const char *from, unsigned long size) { return memmove(to, from, size); }
#endif
