// davit-info --self-test: checks each device, every check in a process of its own.
#pragma once

#include "common/support/status.h"

#include <chrono>
#include <filesystem>

namespace davit::self_test {

/// `home` holds bin/ and lib/. Says whether all was well; it fails only if the report does.
Result<bool> run(const std::filesystem::path &home, const std::string &report_path,
                 std::chrono::seconds limit);

} // namespace davit::self_test
