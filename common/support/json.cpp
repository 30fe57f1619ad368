#include "common/support/json.h"

#include <nlohmann/json.hpp>

namespace davit {

std::string json_text(const Json &value) {
  return value.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

std::string json_string(std::string_view text) { return json_text(text); }

} // namespace davit
