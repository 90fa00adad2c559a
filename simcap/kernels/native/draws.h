// The draws of sampling.py, from the same random bits. The loops are written to be vectorised.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "panels.h"

namespace simcap {

// C++17 has no standard names for these.
constexpr double kPi = 3.14159265358979323846;
constexpr double kRootOf2 = 1.41421356237309504880;
constexpr double kLogOf2 = 0.69314718055994530942;

// A key, or 64 random bits.
struct Words {
  uint32_t high, low;
};

// Threefry-2x32 (Salmon et al. 2011) of the counters (x, y), in place. Each round waits for the
// last, so several counters, or vectors of them, go in step to keep the processor busy.
template <typename Word, size_t Count>
inline void scramble(Words key, Word (&x)[Count], Word (&y)[Count]) {
  constexpr int rotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  const uint32_t schedule[3] = {key.high, key.low, key.high ^ key.low ^ 0x1BD11BDA};
#pragma GCC unroll 4
  for (size_t i = 0; i < Count; i++) x[i] += key.high, y[i] += key.low;
#pragma GCC unroll 5
  for (uint32_t group = 0; group < 5; group++) {
#pragma GCC unroll 4
    for (int by : rotations[group % 2]) {
#pragma GCC unroll 4
      for (size_t i = 0; i < Count; i++) {
        x[i] += y[i];
        y[i] = (y[i] << by | y[i] >> (32 - by)) ^ x[i];
      }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < Count; i++) {
      x[i] += schedule[(group + 1) % 3];
      y[i] += schedule[(group + 2) % 3] + group + 1;
    }
  }
}

// JAX's split, fold_in and bits are all this of a counter.
inline Words threefry(Words key, uint64_t counter) {
  uint32_t x[1] = {uint32_t(counter >> 32)}, y[1] = {uint32_t(counter)};
  scramble(key, x, y);
  return {x[0], y[0]};
}

// `threefry` of kBlock counters from `start`, which is a multiple of kBlock.
constexpr int kBlock = 64;
inline void threefry_block(Words key, uint64_t start, uint32_t* high, uint32_t* low) {
  using Bits = uint32_t __attribute__((vector_size(sizeof(Vector))));
  constexpr int count = 4;
  Bits lanes = {};
  for (int lane = 0; lane < kWidth; lane++) lanes[lane] = lane;
  for (int first = 0; first < kBlock; first += count * kWidth) {
    Bits x[count], y[count];
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
      x[i] = Bits{} + uint32_t(start >> 32);
      y[i] = lanes + uint32_t(start + first + i * kWidth);
    }
    scramble(key, x, y);
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
      std::memcpy(high + first + i * kWidth, &x[i], sizeof(Bits));
      std::memcpy(low + first + i * kWidth, &y[i], sizeof(Bits));
    }
  }
}

template <typename To, typename From>
To same_bits(From value) {
  To result;
  std::memcpy(&result, &value, sizeof result);
  return result;
}

// The polynomial by Estrin's scheme, whose steps wait for one another less than Horner's do.
template <size_t Terms>
inline double polynomial(const std::array<double, Terms>& c, double x) {
  static_assert(Terms == 7 || Terms == 8);
  const double square = x * x, last = Terms == 8 ? c[6] + c[Terms - 1] * x : c[6];
  const double low = (c[0] + c[1] * x) + (c[2] + c[3] * x) * square;
  return low + ((c[4] + c[5] * x) + last * square) * (square * square);
}

// A series on [0, end] in fewer terms. Each top term is traded for lower ones by taking away a
// multiple of Chebyshev's polynomial, which changes the values least.
template <size_t Kept, size_t Terms>
constexpr std::array<double, Kept> economised(std::array<double, Terms> c, double end) {
  for (size_t n = Terms - 1; n >= Kept; n--) {
    double term = c[n];
    for (size_t k = n; k > 0; k--) {
      term *= -end * k * (2 * k - 1) / (2.0 * (n + k - 1) * (n - k + 1));
      c[k - 1] -= term;
    }
  }
  std::array<double, Kept> kept = {};
  for (size_t k = 0; k < Kept; k++) kept[k] = c[k];
  return kept;
}

// sin(πt) for |t| ≤ ½, from its Taylor series.
inline double sin_pi(double t) {
  constexpr auto series = [] {
    std::array<double, 11> c = {kPi};
    for (size_t k = 1; k < c.size(); k++) c[k] = -c[k - 1] * kPi * kPi / (2 * k * (2 * k + 1));
    return economised<8>(c, 0.25);
  }();
  return t * polynomial(series, t * t);
}

// log x, as a multiple of log 2 and the series of 2 atanh((m − 1)/(m + 1)) for m in [√½, √2).
inline double log_positive(double x) {
  constexpr auto series = [] {
    std::array<double, 10> c = {};
    for (size_t k = 0; k < c.size(); k++) c[k] = 2.0 / (2 * k + 1);
    return economised<7>(c, 17 - 12 * kRootOf2);
  }();
  constexpr uint64_t one = 0x3FF0000000000000, root_half = 0x3FE6A09E667F3BCD;
  const uint64_t bits = same_bits<uint64_t>(x), biased = (bits + one - root_half) >> 52;
  const double m = same_bits<double>(bits + one - (biased << 52)), s = (m - 1) / (m + 1);
  // AVX2 cannot convert 64-bit integers, so the exponent is read as the last digits of 2⁵².
  const double exponent = same_bits<double>(biased | 0x4330000000000000) - (0x1p52 + 1023);
  return exponent * kLogOf2 + s * polynomial(series, s * s);
}

inline double open_uniform(uint32_t high) { return (int32_t(high >> 1) + 0.5) * 0x1p-31; }

// Box and Muller's pair is this radius times the sine and the cosine of π times these half turns.
inline double signed_radius(uint32_t high, double log_uniform) {
  return std::sqrt(-2 * log_uniform) * (2 * int32_t(high & 1) - 1);
}
inline double half_turns(uint32_t low) { return (int32_t(low) + 0.5) * 0x1p-32; }

inline double first_normal(Words bits) {
  const double radius = signed_radius(bits.high, log_positive(open_uniform(bits.high)));
  return radius * sin_pi(half_turns(bits.low));
}

// All the pairs' sines come first, and then their cosines.
inline void normals(Words key, int64_t count, double* out) {
  const int64_t pairs = (count + 1) / 2;
  for (int64_t start = 0; start < pairs; start += kBlock) {
    // Short loops, since the processor overlaps the chains of several turns only if they are short.
    uint32_t high[kBlock], low[kBlock];
    double logs[kBlock];
    threefry_block(key, start, high, low);
    for (int i = 0; i < kBlock; i++) logs[i] = log_positive(open_uniform(high[i]));
    const int whole = std::min<int64_t>(kBlock, count / 2 - start);
    for (int i = 0; i < whole; i++) {
      const double radius = signed_radius(high[i], logs[i]), angle = half_turns(low[i]);
      out[start + i] = radius * sin_pi(angle);
      out[pairs + start + i] = radius * sin_pi(0.5 - std::abs(angle));
    }
  }
  if (count % 2) out[pairs - 1] = first_normal(threefry(key, pairs - 1));
}

// Draws with `freedom`, `freedom` − 1, ... degrees, each at least 2, by Marsaglia and Tsang's
// method.
inline void chi_squared(Words key, double freedom, int32_t count, double* out) {
  std::fill_n(out, count, 0.0);
  for (uint64_t attempt = 0; std::count(out, out + count, 0.0); attempt++) {
    const Words own = threefry(key, attempt);
    for (int32_t i = 0; i < count; i++) {
      const double x = first_normal(threefry(own, uint32_t(i)));
      const double u = open_uniform(threefry(own, uint32_t(count) + i).high);
      const double d = (freedom - i) / 2 - 1.0 / 3;
      const double root = 1 + x / std::sqrt(9 * d), v = root * root * root;
      const double threshold = x * x / 2 + d * (1 - v + log_positive(std::abs(v)));
      out[i] += 2 * d * v * ((out[i] == 0) & (v > 0) & (log_positive(u) < threshold));
    }
  }
}

// Bartlett's upper triangular factor, for more samples than the matrix has rows.
inline void wishart_factor(Words key, double samples, int64_t size, double* out) {
  const int64_t drawn_rows = (size + 1) / 2;
  normals(threefry(key, 1), drawn_rows * size, out);
  // What row i leaves unused left of the diagonal fills row −i, backwards.
  for (int64_t i = 0; i < size / 2; i++) {
    std::reverse_copy(out + i * size, out + i * size + i, out + (size - i) * size - i);
  }
  std::vector<double> squares(size);
  chi_squared(threefry(key, 0), samples, size, squares.data());
  for (int64_t i = 0; i < size; i++) {
    std::fill_n(out + i * size, i, 0.0);
    out[i * size + i] = std::sqrt(squares[i]);
  }
}

}  // namespace simcap
