// The minimum-norm fits on the first 1, 2, ..., p columns, by the quick route of min_norm.py.
//
// With X = [A B] and A square, Householder's QR of [X y] gives the fits up to n columns, C = A⁻¹B
// and a = A⁻¹y. The wider fits are the residuals (a − Cz, z) of (a, 0) on the columns of (C, −I),
// which modified Gram–Schmidt gives one after another. Both methods make a *direction* of each
// column in turn, and take a share of it from every later column.
#pragma once

#include <cmath>
#include <cstring>
#include <vector>

#include "panels.h"

namespace simcap {

// Examples whose first p inputs are used, of the `stride` that each has.
struct Examples {
  const double *inputs, *labels;
  int64_t count, stride;
};

class NestedFits {
 public:
  NestedFits(int64_t n, int64_t p)
      : n_(n),
        p_(p),
        tall_(std::min(n, p)),
        width_(rounded_up(p + 1, kWidth)),
        data_(n, p + 1),
        weights_(p, p + 1),
        triangle_(rounded_up(tall_, kRows) * width_),
        reciprocals_(tall_),
        strengths_(p),
        step_sizes_(p),
        fit_(p),
        shares_(p),
        totals_(width_ / kWidth) {}

  bool has_shape(int64_t n, int64_t p) const { return n == n_ && p == p_; }

  // Gives ‖X‖_F ‖R⁻¹‖_F, which bounds the condition number of every fit.
  double fit(const Examples& train, double* train_mse) {
    const double data_energy = triangularise(train);
    training_errors(train_mse);
    const double inverse_energy = back_substitute();
    for (int64_t j = 0; j < tall_; j++) step_sizes_[j] = triangle(j)[p_], fit_[j] = 0;
    sum_steps(0, tall_);
    if (p_ > n_) {
      for (int64_t j = n_; j < p_; j++) weights_(j, j) = -1;
      for (int64_t i = 0; i < p_; i++) fit_[i] = weights_(i, p_);
      orthogonalise();
      sum_steps(n_, p_);
    }
    return std::sqrt(data_energy * inverse_energy);
  }

  // Each fit's mean squared error. Zeros at either end of a row, as in a triangle, cost little.
  void score(const Examples& test, double* mse) {
    std::fill(totals_.begin(), totals_.end(), Row{});
    for (int64_t i = 0; i < test.count; i += kRows) {
      const int rows = std::min<int64_t>(kRows, test.count - i);
      const double* inputs[kRows];
      int64_t first = p_, last = 0;
      double label_energy = 0;
      for (int r = 0; r < kRows; r++) {
        inputs[r] = test.inputs + (i + std::min(r, rows - 1)) * test.stride;
        first = first_used(inputs[r], first);
        last = past_used(inputs[r], last);
        if (r < rows) label_energy += test.labels[i + r] * test.labels[i + r];
      }
      // The narrowest fits use none of these rows' inputs, and predict 0.
      for (int64_t k = 0; k < first / kWidth; k++) totals_[k] = totals_[k] + Row::of(label_energy);
      for (int64_t column = first / kWidth * kWidth; column < p_; column += kWidth) {
        Row errors[kRows] = {}, total = totals_[column / kWidth];
        add_products(
            errors, [&](int r, int64_t k) { return inputs[r][k]; }, weights_.panel(column), first,
            std::min(last, column + kWidth));
#pragma GCC unroll 4
        for (int r = 0; r < kRows; r++) {
          const Row error = r < rows ? errors[r] - Row::of(test.labels[i + r]) : Row{};
          total = total + error * error;
        }
        totals_[column / kWidth] = total;
      }
    }
    for (int64_t j = 0; j < p_; j++) mse[j] = totals_[j / kWidth].lanes()[j % kWidth] / test.count;
  }

  void weight_norms(double* norms) {
    for (int64_t column = 0; column < p_; column += kWidth) {
      const int64_t end = std::min(p_, column + kWidth);
      Row total = squares(weights_.panel(column), end);
      for (int64_t j = column; j < end; j++) norms[j] = std::sqrt(total.lanes()[j - column]);
    }
  }

  // The weight of a column in the fit that ends at column `last`.
  double weight(int64_t last, int64_t column) { return weights_(column, last); }

 private:
  // From `first` up to `last`.
  struct Span {
    int64_t first, last;
  };

  double* triangle(int64_t j) { return &triangle_[j * width_]; }

  // How many of a row's first entries are 0, rounded down to a multiple of kRows.
  static int64_t first_used(const double* row, int64_t at_most) {
    int64_t first = 0;
    for (; first + kRows <= at_most; first += kRows) {
      uint64_t bits[kRows];
      std::memcpy(bits, row + first, sizeof bits);
      if (bits[0] | bits[1] | bits[2] | bits[3]) break;
    }
    return first;
  }

  int64_t past_used(const double* row, int64_t at_least) const {
    int64_t end = p_;
    while (end > at_least && row[end - 1] == 0) end--;
    return end;
  }

  // Puts the R of [X y] in the triangle, and gives ‖X‖_F². A panel is copied, meets all earlier
  // directions and makes its own while it is in the cache.
  double triangularise(const Examples& train) {
    Row energies = {};
    for (int64_t column = 0; column <= p_; column += kWidth) {
      Row* panel = data_.panel(column);
      for (int64_t i = 0; i < n_; i++) {
        panel[i] = Row::load(train.inputs + i * train.stride + column, p_ - column);
      }
      energies = energies + squares(panel, n_);
      if (column + kWidth > p_) {
        for (int64_t i = 0; i < n_; i++) data_(i, p_) = train.labels[i];
      }
      const int64_t above = std::min(tall_, column);
      for (int64_t top = 0; top < above; top += kRows) {
        Row shares[kRows] = {};
        take_directions(data_, panel, top, {0, tall_}, {top, n_}, shares);
      }
      for (int64_t j = 0; j < above; j++) (panel[j] * reciprocals_[j]).store(triangle(j) + column);
      if (column < tall_) reflect(panel, column);
    }
    return energies.sum();
  }

  // Takes from a later panel the directions in the kRows columns of `matrix` from `top` on, those
  // that are `wanted`, and sets their `shares`. Their own shares in one another make the result
  // that of taking one at a time. They are 0 outside these `rows`.
  void take_directions(Panels& matrix, Row* panel, int64_t top, Span wanted, Span rows,
                       Row (&shares)[kRows]) {
    const Columns directions = {&matrix(0, top)};
    add_products(shares, directions, panel, rows.first, rows.last);
#pragma GCC unroll 4
    for (int r = 0; r < kRows; r++) {
      const int64_t j = top + r;
      if (j < wanted.first || j >= wanted.last) {
        shares[r] = Row{};
        continue;
      }
      const double* overlaps = shares_[j].lanes() + top % kWidth;
      shares[r] = shares[r] * strengths_[j];
      for (int k = 0; k < r; k++) shares[r] = shares[r] - shares[k] * overlaps[k];
    }
    subtract_products(panel, directions, shares, rows.first, rows.last);
  }

  // Turns a panel's own columns into the directions of reflections, each 0 above the diagonal.
  // One pass over the rows takes a direction and meets the next.
  void reflect(Row* panel, int64_t column) {
    const int count = std::min<int64_t>(kWidth, tall_ - column);
    Row products = subtract_and_dot(panel, column, n_, 0, Row{}, 0);
    for (int lane = 0; lane < count; lane++) {
      const int64_t j = column + lane;
      const double pivot = panel[j].lanes()[lane];
      const double length = std::copysign(std::sqrt(products.lanes()[lane]), pivot);
      strengths_[j] = 1 / (length * (pivot + length));
      reciprocals_[j] = -1 / length;
      shares_[j] = (products + panel[j] * length) * strengths_[j];
      const Row later = shares_[j] * Row::ones_from(lane + 1);
      ((panel[j] - later * (pivot + length)) * reciprocals_[j]).store(triangle(j) + column);
      panel[j] = panel[j] * Row::ones(0, lane + 1) + Row::ones(lane, lane + 1) * length;
      if (lane + 1 < kWidth) products = subtract_and_dot(panel, j + 1, n_, lane, later, lane + 1);
    }
  }

  // Modified Gram–Schmidt on the weights' columns from n on, without normalising. The share of
  // each direction in the last column, (a, 0), is the size of its step.
  void orthogonalise() {
    const int labels_lane = p_ % kWidth;
    for (int64_t column = n_ / kWidth * kWidth; column <= p_; column += kWidth) {
      Row* panel = weights_.panel(column);
      const bool has_labels = column + kWidth > p_;
      for (int64_t top = n_ / kRows * kRows; top < column; top += kRows) {
        Row shares[kRows] = {};
        take_directions(weights_, panel, top, {n_, p_}, {0, top + kRows}, shares);
        if (!has_labels) continue;
#pragma GCC unroll 4
        for (int r = 0; r < kRows; r++) step_sizes_[top + r] = -Row(shares[r]).lanes()[labels_lane];
      }
      Row later = {};
      for (int64_t j = std::max(n_, column); j < std::min(p_, column + kWidth); j++) {
        const int lane = j - column;
        Row products = subtract_and_dot(panel, 0, j + 1, std::max(lane - 1, 0), later, lane);
        strengths_[j] = 1 / products.lanes()[lane];
        shares_[j] = products * strengths_[j];
        later = shares_[j] * Row::ones_from(lane + 1);
        if (has_labels) step_sizes_[j] = -shares_[j].lanes()[labels_lane];
      }
    }
  }

  // Each column lowers the sum of squares by its own part, so the sums are made from the end.
  void training_errors(double* mse) {
    double total = 0 * triangle(tall_ - 1)[p_];  // a NaN label must reach the exact fits too
    for (int64_t i = tall_; i < n_; i++) total += data_(i, p_) * data_(i, p_);
    std::fill(mse + tall_, mse + p_, total);
    for (int64_t j = tall_ - 1; j >= 0; j--) {
      const double part = triangle(j)[p_] / reciprocals_[j];
      mse[j] = total / n_;
      total += part * part;
    }
  }

  // The triangle is [U S], with U unit triangular. Puts U⁻¹[I S] in the weights, and gives
  // ‖R⁻¹‖_F².
  double back_substitute() {
    double inverse_energy = 0;
    for (int64_t column = 0; column <= p_; column += kWidth) {
      const int64_t end = std::min(tall_, column + kWidth);
      const int of_inverse = std::clamp<int64_t>(tall_ - column, 0, kWidth);
      Row* panel = weights_.panel(column);
      std::fill(panel + end, panel + std::min(p_, column + kWidth), Row{});
      for (int64_t top = rounded_up(end, kRows) - kRows; top >= 0; top -= kRows) {
        const double* rows = triangle(top);
        const auto entry = [rows, width = width_](int r, int64_t k) { return rows[r * width + k]; };
        Row known[kRows] = {};
        add_products(known, entry, panel, top + kRows, end);
#pragma GCC unroll 4
        for (int r = kRows - 1; r >= 0; r--) {
          const int64_t lane = top + r - column;
          Row row = Row::load(rows + r * width_ + column) * Row::ones_from(of_inverse) - known[r];
          if (lane >= 0 && lane < of_inverse) row = row + Row::ones(lane, lane + 1);
          for (int k = kRows - 1; k > r; k--) row = row - known[k] * entry(r, top + k);
          known[r] = row;
        }
#pragma GCC unroll 4
        for (int r = 0; r < kRows; r++) panel[top + r] = known[r];
      }
      if (of_inverse == 0) continue;
      Row total = squares(panel, end);
      for (int k = 0; k < of_inverse; k++) {
        inverse_energy += total.lanes()[k] * reciprocals_[column + k] * reciprocals_[column + k];
      }
    }
    return inverse_energy;
  }

  // Each of these columns of the weights holds the direction of the step from one fit to the next.
  // Makes it the fit itself, going on from `fit_`.
  void sum_steps(int64_t first, int64_t last) {
    for (int64_t column = first / kWidth * kWidth; column < last; column += kWidth) {
      const int64_t end = std::min(last, column + kWidth);
      const int from = std::max<int64_t>(first - column, 0), to = end - column;
      // The sums across a row are its product with this triangle. Other lanes stay as they are.
      Row sums[kWidth];
      for (int k = 0; k < kWidth; k++) {
        const bool summed = k >= from && k < to;
        sums[k] = summed ? Row::ones(k, to) * step_sizes_[column + k] : Row::ones(k, k + 1);
      }
      const Row carried = Row::ones(from, to);
      Row* panel = weights_.panel(column);
      for (int64_t i = 0; i < end; i++) {
        const double* steps = panel[i].lanes();
        Row fits = carried * fit_[i];
#pragma GCC unroll 8
        for (int k = 0; k < kLanes; k++) fits = fits + sums[k] * steps[k];
#pragma GCC unroll 8
        for (int k = kLanes; k < kWidth; k++) fits.right += sums[k].right * steps[k];
        panel[i] = fits;
      }
      for (int64_t i = 0; i < end; i++) fit_[i] = panel[i].lanes()[to - 1];
    }
  }

  int64_t n_, p_, tall_, width_;
  Panels data_, weights_;
  // The rows of R, each over its diagonal entry, and the reciprocals of those entries.
  std::vector<double> triangle_, reciprocals_;
  // A direction's share in a column is their product times its strength.
  std::vector<double> strengths_, step_sizes_, fit_;
  // Each direction's shares in the columns of its own panel, and the sums of squared test errors.
  std::vector<Row> shares_, totals_;
};

}  // namespace simcap
