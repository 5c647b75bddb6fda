// A program with functions that are inlined everywhere, overloaded, static and virtual.
namespace shapes {
struct Shape {
  virtual long area() const { return 0; }
};
template <typename T> inline T twice(T value) { return value + value; }
struct Square : Shape {
  long side = 3;
  long area() const override { return twice(side) * side; }
};
__attribute__((noinline)) long scale(long value) { return twice(value) % 1001; }
__attribute__((noinline)) double scale(double value) { return twice(value) / 3; }
inline long scale(int value) { return value * value; }
} // namespace shapes

__attribute__((noinline)) static long sum(const shapes::Shape &shape, int times) {
  long total = 0;
  for (int i = 0; i < times; i++)
    total += shapes::scale(shape.area() + i) + shapes::scale(0.5 * i) + shapes::scale(i);
  return total;
}

int main(int count, char **) { return sum(shapes::Square(), count) & 1; }
