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
    if (!mention.only_opened)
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

/// Objects of one file that the linker calls by the same name.
class Namesakes {
public:
  void add(const Object &object) { objects_.push_back(&object); }
  size_t count() const { return objects_.size(); }

  /// The symbols by which the linker's words can mean only `object`.
  Symbols evidence_of(const Object &object) {
    if (definers_.empty() && users_.empty())
      for (const Object *namesake : objects_) {
        const Symbols symbols = symbols_of(namesake->bytes);
        for (const std::string &name : symbols.defined)
          definers_[name].push_back(namesake);
        for (const std::string &name : symbols.undefined)
          users_[name].push_back(namesake);
      }
    const Symbols all = symbols_of(object.bytes);
    Symbols own = all;
    std::erase_if(own.undefined, [&](const auto &name) { return users_[name].size() > 1; });
    std::erase_if(own.defined, [&](const auto &name) { return definers_[name].size() > 1; });
    if (own.defined.empty()) {
      // Of members that define the same, a linker takes the first.
      own.defined = all.defined;
      std::erase_if(own.defined, [&](const auto &name) { return definers_[name][0] != &object; });
    }
    return own;
  }

private:
  std::vector<const Object *> objects_;
  std::map<std::string, std::vector<const Object *>> definers_;
  std::map<std::string, std::vector<const Object *>> users_;
};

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
  const auto is_untraced = [&](const Object &object) {
    return linker == LinkerKind::Gold && object.is_bitcode();
  };
  std::map<std::string, Namesakes> by_name;
  const auto namesakes_of = [&](const Object &object) -> Namesakes & {
    return by_name[is_untraced(object) ? "" : object.member];
  };
  for (const Object &object : file.input.objects)
    namesakes_of(object).add(object);

  for (const Object &object : file.input.objects) {
    const bool is_member = !object.member.empty();
    const size_t times = times_mentioned(object, file);
    const bool is_spare = times == 0 && !is_untraced(object);
    Unit unit{file.input.path + (is_member ? "(" + object.member + ")" : ""), is_member};
    if (Result<std::vector<DevicePart>> parts = device_parts(object.bytes); parts.ok())
      unit.parts = std::move(*parts);
    else if (!is_spare)
      return std::move(parts).status().within(unit.name);
    unit.has_regions = !is_spare && has_target_regions(object.bytes);
    if (unit.parts.empty() && !unit.has_regions)
      continue;

    Namesakes &namesakes = namesakes_of(object);
    const bool is_in_doubt = !is_spare && (linker == LinkerKind::Mold || times < namesakes.count());
    all.push_back({&file.input, &object, std::move(unit), !is_spare && !is_in_doubt,
                   is_in_doubt ? namesakes.evidence_of(object) : Symbols()});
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
    (candidate.is_taken ? selection.units : selection.spare).push_back(std::move(candidate.unit));
  return selection;
}

} // namespace davit::ld
