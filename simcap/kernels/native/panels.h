// Matrices in panels of a few columns, so that arithmetic runs across a row and never sums lanes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <numeric>

namespace simcap {

#if defined(__AVX512F__)
constexpr int kLanes = 8;
#elif defined(__AVX2__)
constexpr int kLanes = 4;
#else
constexpr int kLanes = 2;
#endif
constexpr int kWidth = 2 * kLanes;
// Products take this many rows at once, which keeps eight sums in registers.
constexpr int kRows = 4;

using Vector = double __attribute__((vector_size(8 * kLanes), may_alias));
using Unaligned = double __attribute__((vector_size(8 * kLanes), may_alias, aligned(8)));

// One row of a panel.
struct Row {
  Vector left, right;

  // By hand, since GCC would copy a row through memory in small pieces.
  Row() : left{}, right{} {}
  Row(Vector first, Vector second) : left(first), right(second) {}
  Row(const Row& other) : left(other.left), right(other.right) {}
  Row& operator=(const Row& other) { return left = other.left, right = other.right, *this; }

  static Row of(double value) { return {value - Vector{}, value - Vector{}}; }
  static Row load(const double* values) {
    const auto* halves = reinterpret_cast<const Unaligned*>(values);
    return {halves[0], halves[1]};
  }
  // Only `count` values are read. The other lanes are 0.
  static Row load(const double* values, int64_t count) {
    if (count >= kWidth) return load(values);
    double padded[kWidth] = {};
    std::copy_n(values, count, padded);
    return load(padded);
  }
  // 0 in the lanes before this one, and 1 in the rest.
  static Row ones_from(int lane) {
    static constexpr auto steps = [] {
      std::array<double, 2 * kWidth> values = {};
      for (int i = kWidth; i < 2 * kWidth; i++) values[i] = 1;
      return values;
    }();
    return load(steps.data() + kWidth - lane);
  }
  // 1 in the lanes from `first` up to `last`, and 0 in the rest.
  static Row ones(int first, int last) { return ones_from(first) - ones_from(last); }
  double sum() { return std::accumulate(lanes(), lanes() + kWidth, 0.0); }
  void store(double* values) const {
    auto* halves = reinterpret_cast<Unaligned*>(values);
    halves[0] = left, halves[1] = right;
  }
  double* lanes() { return reinterpret_cast<double*>(this); }
  Row operator+(Row other) const { return {left + other.left, right + other.right}; }
  Row operator-(Row other) const { return {left - other.left, right - other.right}; }
  Row operator*(Row other) const { return {left * other.left, right * other.right}; }
  Row operator*(double factor) const { return {left * factor, right * factor}; }
};

constexpr int64_t rounded_up(int64_t count, int64_t unit) {
  return (count + unit - 1) / unit * unit;
}

// A matrix of zeros, with at least one row to spare.
class Panels {
 public:
  Panels(int64_t rows, int64_t columns)
      : height_(rounded_up(rows + 1, kRows)),
        rows_(new Row[height_ * rounded_up(columns, kWidth) / kWidth]()) {}

  // The rows of the panel that holds this column.
  Row* panel(uint64_t column) { return &rows_[column / kWidth * height_]; }
  double& operator()(int64_t row, uint64_t column) {
    return panel(column)[row].lanes()[column % kWidth];
  }

 private:
  int64_t height_;
  std::unique_ptr<Row[]> rows_;
};

// kRows columns of a panel, as the factors of a product.
struct Columns {
  const double* first;
  double operator()(int column, int64_t row) const { return first[row * kWidth + column]; }
};

// Adds factor(r, k) · panel[k] to sums[r], for k from `first` up to `last`.
template <typename Factor>
inline void add_products(Row (&sums)[kRows], Factor factor, const Row* panel, int64_t first,
                         int64_t last) {
  // Backwards, since in back substitution the first rows are the last to be known.
#pragma GCC unroll 2
  for (int64_t k = last - 1; k >= first; k--) {
#pragma GCC unroll 4
    for (int r = 0; r < kRows; r++) sums[r] = sums[r] + panel[k] * factor(r, k);
  }
}

// Takes factor(r, k) · rows[r] from panel[k], for each r and for k from `first` up to `last`.
template <typename Factor>
inline void subtract_products(Row* panel, Factor factor, const Row (&rows)[kRows], int64_t first,
                              int64_t last) {
  const Row a = rows[0], b = rows[1], c = rows[2], d = rows[3];
#pragma GCC unroll 2
  for (int64_t k = last - 1; k >= first; k--) {
    panel[k] = panel[k] - a * factor(0, k) - b * factor(1, k) - c * factor(2, k) - d * factor(3, k);
  }
}

// Takes `shares` of the column in lane `taken` from every column, and gives their new products with
// the column in lane `next`. Rows go in pairs, so the row at `last` must be 0 in those lanes.
inline Row subtract_and_dot(Row* panel, int64_t first, int64_t last, int taken, Row shares,
                            int next) {
  Row sums[2] = {};
  for (int64_t i = first; i < last; i += 2) {
#pragma GCC unroll 2
    for (int r = 0; r < 2; r++) {
      Row& row = panel[i + r];
      row = row - shares * row.lanes()[taken];
      sums[r] = sums[r] + row * row.lanes()[next];
    }
  }
  return sums[0] + sums[1];
}

// The sum of squares of each column. The rows after these, up to a multiple of kRows, must be 0.
inline Row squares(const Row* panel, int64_t height) {
  Row sums[kRows] = {};
  for (int64_t i = 0; i < height; i += kRows) {
#pragma GCC unroll 4
    for (int r = 0; r < kRows; r++) sums[r] = sums[r] + panel[i + r] * panel[i + r];
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace simcap
