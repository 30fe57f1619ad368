// The three forms of davit-info's output.
#pragma once

#include "tools/info/process_edits.h"
#include "tools/info/survey.h"

#include <span>

namespace davit {

void print_machine(const Survey &survey, std::span<const ProcessEditReport> edits);
void print_images(const Survey &survey, std::span<const ImageFacts> images);
void print_json(const Survey &survey, std::span<const ProcessEditReport> edits,
                std::span<const ImageFacts> images);

} // namespace davit
