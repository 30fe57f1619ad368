#pragma once

#include "common/support/text.h"
#include "plugins/opencl_spirv/api.h"

#include <string>

namespace davit::opencl {

/// Reads a device's properties. One that the driver does not know reads as zero.
class Properties {
public:
  explicit Properties(cl_device_id id)
      : id_(id), extensions_(" " + text(CL_DEVICE_EXTENSIONS) + " ") {}

  template <class T> T get(cl_device_info property) const {
    T value{};
    CL_CALL(PROMPT, clGetDeviceInfo, id_, property, sizeof value, &value, nullptr).ignore();
    return value;
  }
  std::string text(cl_device_info property) const {
    return std::string(trimmed(CL_TEXT(clGetDeviceInfo, id_, property)));
  }
  bool has(const std::string &extension) const {
    return extensions_.find(" " + extension + " ") != std::string::npos;
  }

private:
  cl_device_id id_;
  std::string extensions_;
};

} // namespace davit::opencl
