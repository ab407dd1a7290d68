// Part of matreduce.hpp: contiguous containers, on the host and on a GPU.

#ifndef MATREDUCE_MEMORY_HPP
#define MATREDUCE_MEMORY_HPP

#include "error.hpp"

#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace matreduce {

template <class T> class device_buffer;

namespace detail {

// The first element of a contiguous container. Some others, such as Eigen's rows, have data() and size() too.
template <class C> auto first(C &container) -> decltype(void(&*std::begin(container)), &*std::data(container)) {
  const auto size = static_cast<ptrdiff_t>(std::size(container));
  if (size > 1 && &*std::next(std::begin(container), size - 1) != std::data(container) + (size - 1))
    refuse("the container's elements have gaps between them: give a pointer, a shape and strides");
  return std::data(container);
}
template <class T> T *first(device_buffer<T> &buffer) { return buffer.data(); }
template <class T> const T *first(const device_buffer<T> &buffer) { return buffer.data(); }

template <class C> using element_of = std::decay_t<decltype(*detail::first(std::declval<C &>()))>;
template <class C> size_t size_of(const C &container) { return static_cast<size_t>(std::size(container)); }

} // namespace detail

// Memory on a GPU, which frees itself. It needs no CUDA toolkit.
template <class T> class device_buffer {
public:
  // Uninitialised elements.
  explicit device_buffer(size_t size, int device = 0) : size_(size) {
    if (size > SIZE_MAX / sizeof(T))
      detail::refuse("a buffer of ", size, " elements has 2^64 bytes or more");
    void *memory = nullptr;
    check(matreduce_device_alloc(device, size * sizeof(T), &memory));
    data_.reset(static_cast<T *>(memory));
  }

  // A copy of a contiguous container.
  template <class C, class = std::enable_if_t<std::is_same_v<detail::element_of<C>, T>>>
  explicit device_buffer(const C &container, int device = 0) : device_buffer(detail::size_of(container), device) {
    check(matreduce_copy(data(), detail::first(container), size() * sizeof(T)));
  }

  // Like the short C calls, this waits for the legacy default stream only.
  std::vector<T> to_host() const {
    std::vector<T> copy(size());
    check(matreduce_copy(copy.data(), data(), size() * sizeof(T)));
    return copy;
  }

  T *data() noexcept { return data_.get(); }
  const T *data() const noexcept { return data_.get(); }
  size_t size() const noexcept { return data_ ? size_ : 0; }

private:
  struct deleter {
    void operator()(T *memory) const noexcept { matreduce_device_free(memory); }
  };
  std::unique_ptr<T, deleter> data_;
  size_t size_;
};
template <class C> device_buffer(const C &, int = 0) -> device_buffer<detail::element_of<C>>;

} // namespace matreduce

#endif
