#pragma once

#include <cstring>
#include <new>

#include "harness/backend/backend.hpp"

namespace overlap {

class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(Bytes size)
      : size_(size), data_(static_cast<std::byte*>(::operator new(size, kAlignment))) {}

  std::byte* data() const override { return data_.get(); }
  Bytes size() const override { return size_; }
  void write(Bytes offset, std::span<const std::byte> bytes) override {
    std::memcpy(data() + offset, bytes.data(), bytes.size());
  }
  void read(Bytes offset, std::span<std::byte> bytes) const override {
    std::memcpy(bytes.data(), data() + offset, bytes.size());
  }
  void poison() override { std::memset(data(), 0xFF, size_); }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(std::byte* data) const { ::operator delete(data, kAlignment); }
  };

  Bytes size_;
  std::unique_ptr<std::byte, Free> data_;
};

}  // namespace overlap
