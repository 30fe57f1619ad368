// The linker's trace of files settles most objects. It cannot tell members of the same name apart,
// and mold's and gold's have gaps. For those, a second trial traces symbols that identify them.
#include "tools/ld/selection.h"

#include <filesystem>
#include <map>

namespace davit::ld {
namespace {

/// One spelling for all the paths of a file.
std::string identity_of(const std::string &path) {
  std::error_code absent;
  return std::filesystem::canonical(path, absent);
}

struct TracedFile {
  InputFile input;
  std::map<std::string, size_t> mentions; ///< How often the trace has each member.
};

std::vector<TracedFile> open_traced_files(const std::vector<Mention> &trace) {
  std::vector<TracedFile> files;
  std::map<std::string, size_t> positions;
  for (const Mention &mention : trace) {
    const auto [position, is_new] = positions.emplace(identity_of(mention.file), files.size());
    if (is_new)
      files.push_back({open_input(mention.file)});
    ++files[position->second].mentions[mention.member];
  }
  return files;
}

/// Linkers name the member of a thin archive by its path, from the archive or from here.
bool is_named(const Object &object, const std::string &member) {
  return member == object.member || (!object.path.empty() && !member.empty() &&
                                     identity_of(member) == identity_of(object.path));
}

size_t times_mentioned(const Object &object, const TracedFile &file) {
  if (object.path.empty()) {
    const auto found = file.mentions.find(object.member);
    return found == file.mentions.end() ? 0 : found->second;
  }
  const std::filesystem::path name = std::filesystem::path(object.member).filename();
  size_t times = 0;
  for (const auto &[member, count] : file.mentions)
    if (member.ends_with(name.native()) && is_named(object, member))
      times += count;
  return times;
}

/// The symbols by which the linker's words can only mean `object`, and none of its `rivals`.
Symbols identifying_symbols(const Object &object, const std::vector<const Object *> &rivals,
                            std::map<const Object *, Symbols> &known) {
  const auto symbols = [&](const Object *of) -> const Symbols & {
    const auto [found, is_new] = known.try_emplace(of);
    return is_new ? found->second = symbols_of(of->bytes) : found->second;
  };
  const auto without = [&](Symbols own, auto counts) {
    for (const Object *rival : rivals)
      if (counts(rival)) {
        const Symbols &other = symbols(rival);
        std::erase_if(own.defined, [&](const auto &name) { return other.defined.contains(name); });
        std::erase_if(own.undefined,
                      [&](const auto &name) { return other.undefined.contains(name); });
      }
    return own;
  };
  // Of members that define the same, a linker takes the first.
  const Symbols before_others =
      without(symbols(&object), [&](const Object *rival) { return rival < &object; });
  Symbols alone = without(before_others, [&](const Object *rival) { return rival > &object; });
  if (alone.defined.empty())
    alone.defined = before_others.defined;
  return alone;
}

struct Candidate {
  const InputFile *file;
  const Object *object;
  Unit unit;
  bool is_taken = true;
  Symbols evidence; ///< If it is in doubt, what would show that it is taken.
};

bool is_about(const Mention &where, const Candidate &candidate) {
  const Object &object = *candidate.object;
  if (where.file.empty())
    return is_named(object, where.member);
  const std::string file = identity_of(where.file);
  return (file == identity_of(candidate.file->path) &&
          (where.member.empty() || is_named(object, where.member))) ||
         (!object.path.empty() && file == identity_of(object.path));
}

Status add_candidates(const TracedFile &file, LinkerKind linker, std::vector<Candidate> &all) {
  std::map<const Object *, Symbols> known;
  for (const Object &object : file.input.objects) {
    const bool is_member = !object.member.empty();
    const bool is_untraced = linker == LinkerKind::Gold && object.is_bitcode() && is_member;
    const size_t times = times_mentioned(object, file);
    if (times == 0 && !is_untraced)
      continue;
    Unit unit{file.input.path + (is_member ? "(" + object.member + ")" : ""), is_member};
    Result<std::vector<DevicePart>> parts = device_parts(object.bytes);
    if (!parts.ok())
      return std::move(parts).status().within(unit.name);
    unit.parts = std::move(*parts);
    unit.has_regions = has_target_regions(object.bytes);
    if (unit.parts.empty() && !unit.has_regions)
      continue;

    std::vector<const Object *> rivals;
    for (const Object &other : file.input.objects)
      if (&other != &object &&
          (other.member == object.member || (is_untraced && other.is_bitcode())))
        rivals.push_back(&other);
    Candidate candidate{&file.input, &object, std::move(unit)};
    if (is_untraced || linker == LinkerKind::Mold || times <= rivals.size()) {
      candidate.evidence = identifying_symbols(object, rivals, known);
      candidate.is_taken = false;
    }
    all.push_back(std::move(candidate));
  }
  return {};
}

Status settle_doubts(std::vector<Candidate> &candidates, const TrialLink &trial) {
  std::map<std::string, std::vector<Candidate *>> interested;
  for (Candidate &candidate : candidates)
    for (const auto *names : {&candidate.evidence.defined, &candidate.evidence.undefined})
      for (const std::string &name : *names)
        interested[name].push_back(&candidate);
  Arguments names;
  for (const auto &entry : interested)
    names.push_back(entry.first);
  if (names.empty())
    return {};
  for (const SymbolMention &mention : DAVIT_UNWRAP(trial.symbols(names)))
    for (Candidate *candidate : interested[mention.symbol]) {
      const Symbols &evidence = candidate->evidence;
      if (!candidate->is_taken &&
          (mention.is_definition ? evidence.defined : evidence.undefined).contains(mention.symbol))
        candidate->is_taken = is_about(mention.where, *candidate);
    }
  return {};
}

} // namespace

Result<Selection> select_inputs(const TrialLink &trial) {
  const std::vector<TracedFile> files = open_traced_files(DAVIT_UNWRAP(trial.files()));
  Selection selection;
  std::vector<Candidate> candidates;
  for (const TracedFile &file : files) {
    const InputFile::Kind kind = file.input.kind;
    if (kind == InputFile::Kind::Archive || kind == InputFile::Kind::SharedLibrary)
      selection.libraries.push_back(file.input);
    if (kind == InputFile::Kind::Archive || kind == InputFile::Kind::Object)
      DAVIT_TRY(add_candidates(file, trial.kind(), candidates));
  }
  DAVIT_TRY(settle_doubts(candidates, trial));
  for (Candidate &candidate : candidates)
    if (candidate.is_taken)
      selection.units.push_back(std::move(candidate.unit));
  return selection;
}

} // namespace davit::ld
