#include "tools/link/flang/notes.h"

#include "common/support/fortran_names.h"
#include "tools/link/flang/source_directive.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Path.h>

#include <map>

using namespace llvm;

namespace davit::flang {
namespace {

StringRef after(StringRef text, const Twine &mark) { return text.split(mark.str()).second; }

/// What stands in the parentheses of ` name(…)`.
StringRef operand_of(StringRef line, StringRef name) {
  const StringRef rest = after(line, " " + name + "(");
  int depth = 1;
  return rest.take_until([&](char c) { return (depth += (c == '(') - (c == ')')) == 0; });
}

/// `%1 -> %arg3, %2 -> %arg4 : types` gives %1 and %2.
SmallVector<StringRef> values_in(StringRef list) {
  SmallVector<StringRef> values;
  for (const StringRef item : split(list.split(" : ").first, ", "))
    if (!item.empty())
      values.push_back(item.split(' ').first);
  return values;
}

/// MLIR writes a byte that is not plain as a backslash and two hexadecimal digits.
std::string unescaped(StringRef text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i)
    if (text[i] == '\\' && i + 2 < text.size() && isHexDigit(text[i + 1])) {
      plain += fromHex(text.substr(i + 1, 2));
      i += 2;
    } else {
      plain += text[i += text[i] == '\\' && i + 1 < text.size()];
    }
  return plain;
}

} // namespace

/// An operation is one line. If it has a region, its place follows the brace that closes that.
class Notes::Reader {
public:
  Reader(Notes &notes, StringRef mlir) : notes_(notes) {
    for (const StringRef line : split(mlir, '\n'))
      if (line.starts_with("#loc"))
        places_.insert(line.split(" = "));
    for (const StringRef line : split(mlir, '\n'))
      read(line.ltrim(), line.find_first_not_of(' '));
  }

private:
  struct Place {
    std::string path;
    unsigned line = 0;

    std::string file() const { return sys::path::filename(path).str(); }
  };
  /// One whose place is still to come.
  struct Directive {
    size_t indent;
    std::optional<DirectiveNote> note;    ///< None for a loop or a task.
    std::vector<std::string> copied = {}; ///< Of a task: the mapped variables that it copies.
  };

  void refuse(const Place &place, const Twine &why) {
    notes_.refusals.push_back((place.file() + ":" + Twine(place.line) + ": " + why).str());
  }

  /// Unless a `parallel` of its own lies between them, a task copies what its region has mapped.
  void watch_task(StringRef line, size_t indent) {
    if (line.starts_with("omp.target "))
      privatised_.clear();
    const bool is_task = line.starts_with("omp.task ") || line.starts_with("omp.taskloop ");
    const auto is_mapped = [&](const std::string &name) {
      return any_of(open_, [&](const Directive &outer) {
        return outer.note && outer.note->operation == "omp.target" &&
               any_of(outer.note->maps,
                      [&](const MapNote &map) { return map.name == name && map.is_by_reference; });
      });
    };
    std::vector<std::string> copied;
    for (const StringRef item : drop_begin(split(operand_of(line, "private"), '@'))) {
      const bool is_copy = item.contains("_firstprivate_");
      const std::string name =
          fortran_name(item.split(is_copy ? "_firstprivate_" : "_private_").first).value_or("");
      if (!is_task)
        privatised_.insert(name);
      else if (is_copy && !privatised_.contains(name) && is_mapped(name))
        copied.push_back(name);
    }
    if (!copied.empty())
      open_.push_back({indent, std::nullopt, std::move(copied)});
  }

  void check_task(const Place &place, ArrayRef<std::string> copied) {
    const auto listed = firstprivate_list(place.path, place.line);
    for (const std::string &name : copied)
      if (listed && !is_contained(listed->names, name))
        refuse(place, "Flang would give this task a copy of '" + name +
                          "'; name it in a shared or a firstprivate clause");
  }

  /// Watches the variable of the last `simd` loop until its next use, or the end of its scope.
  void watch_loop_variable(StringRef line, size_t indent) {
    const auto operands = [&](StringRef operation) {
      return values_in(after(line, operation).split(" {").first);
    };
    if (line.starts_with("omp.simd") && !line.contains(" linear(")) {
      simd_ = {.copies = operand_of(line, "private"), .indent = indent};
    } else if (line.starts_with("omp.loop_nest")) {
      simd_.counter = line.split('(').second.split(')').first;
    } else if (simd_.copies.empty()) {
      return;
    } else if (indent > simd_.indent) {
      if (const auto stored = operands("llvm.store ");
          simd_.variable.empty() && stored.size() == 2 && stored[0] == simd_.counter)
        for (const StringRef copy : split(simd_.copies.split(" : ").first, ", "))
          if (copy.ends_with((" " + stored[1]).str()))
            simd_.variable = copy.split(' ').second.split(' ').first;
    } else if (simd_.end.empty()) {
      simd_.end = line;
    } else if (is_contained(operands("llvm.load "), simd_.variable)) {
      const Place place = place_in(std::exchange(simd_, {}).end.rsplit(" loc(").second);
      refuse(place, "Flang does not give this loop's variable its last value, and it is read "
                    "afterwards; assign it after the loop");
    } else if (indent < simd_.indent || line.starts_with("^") ||
               is_contained(operands("llvm.store "), simd_.variable)) {
      simd_ = {};
    }
  }

  void read(StringRef line, size_t indent) {
    watch_loop_variable(line, indent);
    if (line.starts_with("omp."))
      watch_task(line, indent);
    if (line.starts_with("%"))
      values_.insert_or_assign(line.split(" = ").first, line);
    else if (line.starts_with("module "))
      read_module(line);
    else if (line.starts_with("llvm.func ") || line.starts_with("llvm.mlir.global "))
      read_symbol(line);
    else if (line.starts_with("omp.target"))
      open_.push_back(
          {indent, DirectiveNote{.operation = line.split(' ').first.str(), .maps = maps_of(line)}});
    else if (line.starts_with("omp.wsloop") && line.contains(" schedule("))
      open_.push_back({indent, std::nullopt});
    if (open_.empty() || open_.back().indent != indent || line.ends_with("{") ||
        line.starts_with("^"))
      return;
    Directive directive = open_.pop_back_val();
    const Place place = place_in(line.rsplit(" loc(").second);
    if (!directive.copied.empty())
      return check_task(place, directive.copied);
    if (!directive.note) {
      notes_.scheduled_lines_.insert(place.line);
      return;
    }
    directive.note->path = place.path;
    directive.note->file = place.file();
    directive.note->line = place.line;
    notes_.directives[procedure_].push_back(std::move(*directive.note));
  }

  void read_module(StringRef line) {
    has_unified_memory_ = after(line, "omp.requires").contains("unified_shared_memory");
    after(line, "#omp.version<version = ").take_while(isDigit).getAsInteger(10, openmp_version_);
  }

  void read_symbol(StringRef line) {
    const std::string name = unescaped(after(line, "@").split('(').first.trim('"'));
    procedure_ = name;
    const StringRef own_name = after(line, "fir.internal_name = \"").split('"').first;
    own_name_ = own_name.empty() ? name : own_name.str();
    for (const StringRef parameter : drop_begin(split(line, "fir.bindc_name = \"")))
      if (parameter.split('}').first.contains("fir.optional"))
        optional_[name].insert(parameter.split('"').first);
    // An internal procedure follows its host.
    if (line.contains("fir.host_symbol"))
      optional_[name].insert_range(optional_[host_].keys());
    else if (line.ends_with("{"))
      host_ = name;
    const StringRef directive = after(line, "#omp.declaretarget<").split('>').first;
    if (directive.empty() || directive.contains("(host)"))
      return;
    notes_.declare_target.insert(name);
    if (!line.starts_with("llvm.func") && (has_unified_memory_ || directive.contains("(link)")))
      notes_.reached_by_pointer.insert(name);
  }

  /// A place is `"file":line:column`, or it refers to others, of which the first counts.
  Place place_in(StringRef text) const {
    const auto [file, numbers] = text.split("\":");
    if (numbers.empty()) {
      const std::string alias = ("#loc" + after(text, "#loc").take_while(isDigit)).str();
      return text.contains("#loc") ? place_in(places_.lookup(alias)) : Place();
    }
    Place place{unescaped(after(file, "\""))};
    numbers.take_while(isDigit).getAsInteger(10, place.line);
    return place;
  }

  std::optional<int64_t> constant(StringRef value) const {
    int64_t number = 0;
    const StringRef text = operand_of(values_.lookup(value), "llvm.mlir.constant");
    return text.split(' ').first.getAsInteger(10, number) ? std::nullopt : std::optional(number);
  }

  BoundsNote bounds_of(StringRef line) const {
    const auto value = [&](StringRef name) { return operand_of(line, name).split(' ').first; };
    BoundsNote bounds{constant(value("lower_bound")), constant(value("upper_bound")),
                      constant(value("extent"))};
    bounds.is_subscript = value("lower_bound") == value("upper_bound") && bounds.extent == 1;
    // No array's stride in bytes is constant, and no dimension reaches as far as its extent.
    const bool is_scalar_string =
        line.contains("stride_in_bytes = true") && constant(value("stride"));
    bounds.is_length =
        bounds.lower == 0 && (is_scalar_string || (bounds.upper && bounds.upper == bounds.extent));
    return bounds;
  }

  MapNote map_of(StringRef value) const {
    const StringRef line = values_.lookup(value);
    const StringRef variable = operand_of(line, "var_ptr");
    MapNote note{.name = unescaped(after(line, "{name = \"").split('"').first),
                 .address = variable.split(' ').first.str(),
                 .type = after(variable, ", ").str(),
                 .is_implicit = operand_of(line, "map_clauses").contains("implicit"),
                 .is_from = operand_of(line, "map_clauses").contains("from"),
                 .is_by_reference = line.contains("capture(ByRef)"),
                 .is_partial = line.contains("partial_map = true"),
                 .is_pointee = line.contains(" var_ptr_ptr(")};
    for (const StringRef bounds : values_in(operand_of(line, "bounds")))
      note.bounds.push_back(bounds_of(values_.lookup(bounds)));
    for (const StringRef member : values_in(operand_of(line, "members")))
      note.members.push_back(map_of(member));
    return note;
  }

  /// In the order of the runtime's list, which has members only under their parents.
  std::vector<MapNote> maps_of(StringRef line) const {
    static constexpr std::pair<Clause, StringRef> kClauses[] = {
        {Clause::Map, "map_entries"},
        {Clause::UseDeviceAddress, "use_device_addr"},
        {Clause::UseDevicePointer, "use_device_ptr"},
        {Clause::HasDeviceAddress, "has_device_addr"}};
    std::map<size_t, std::string> firstprivate;
    for (const StringRef item : split(operand_of(line, "private"), ", @"))
      if (size_t index = 0; item.contains("_firstprivate_") &&
                            !after(item, "[map_idx=").split(']').first.getAsInteger(10, index))
        firstprivate[index] = item.ltrim('@').split(' ').first;

    std::vector<MapNote> maps;
    for (const auto &[clause, name] : kClauses) {
      const SmallVector<StringRef> values = values_in(operand_of(line, name));
      StringSet<> members;
      for (const StringRef value : values)
        members.insert_range(values_in(operand_of(values_.lookup(value), "members")));
      for (const auto [index, value] : enumerate(values)) {
        if (members.contains(value))
          continue;
        MapNote note = map_of(value);
        note.clause = clause;
        note.is_firstprivate = clause == Clause::Map
                                   ? firstprivate.contains(index)
                                   : values_.lookup(value).contains("is_device_ptr") &&
                                         StringRef(note.type).contains("builtin_c_ptr");
        if (clause == Clause::Map && firstprivate.contains(index)) {
          note.privatiser = firstprivate[index];
          note.name =
              fortran_name(StringRef(note.privatiser).split("_firstprivate_").first).value_or("");
        }
        if (const Declared declared = notes_.fir_.declared(own_name_, note.name);
            declared != Declared::Target || openmp_version_ >= 50)
          note.declared = declared;
        if (const auto names = optional_.find(procedure_); names != optional_.end())
          note.may_be_optional = names->second.contains(
              fortran_name(note.name).value_or(note.name.substr(0, note.name.find('('))));
        note.is_on_device = any_of(open_, [&](const Directive &outer) {
          return outer.note && any_of(outer.note->maps, [&](const MapNote &map) {
                   return map.clause == Clause::UseDeviceAddress && map.name == note.name;
                 });
        });
        // A use_device clause only marks the item of a variable that the directive also maps.
        const auto same = find_if(maps, [&](MapNote &map) { return map.address == note.address; });
        if (same != maps.end() && name.starts_with("use_"))
          same->clause = clause;
        else
          maps.push_back(std::move(note));
      }
    }
    return maps;
  }

  Notes &notes_;
  StringMap<StringRef> places_;
  StringMap<StringRef> values_; ///< The line that last defined each.
  SmallVector<Directive> open_;
  std::string procedure_;
  std::string own_name_;   ///< Flang's, where the procedure has another for the linker.
  StringSet<> privatised_; ///< By a construct in the present region.
  std::string host_;
  struct {
    StringRef copies, counter, variable, end;
    size_t indent = 0;
  } simd_;
  StringMap<StringSet<>> optional_; ///< The arguments of each procedure.
  bool has_unified_memory_ = false;
  unsigned openmp_version_ = 0;
};

bool MapNote::is_character() const {
  return StringRef(privatiser).contains("_firstprivate_c8") ||
         StringRef(privatiser).contains("_firstprivate_boxchar");
}

// `_QMgridEcells_firstprivate_box_3x2xi32`, where a `U` would stand for another extent.
bool MapNote::is_copy_of_constant_shape() const {
  const StringRef shape = after(privatiser, "_firstprivate_box_");
  return !shape.empty() && isDigit(shape.front()) && !shape.contains('U');
}

bool MapNote::is_assumed_size() const {
  return is_implicit && any_of(bounds, [](const BoundsNote &one) {
           return one.lower == 0 && one.upper == 0 && one.extent == 0;
         });
}

unsigned MapNote::smallest_part_bytes() const {
  const StringRef element = StringRef(type).rtrim(">)");
  if (is_derived_type())
    return 1;
  return element.ends_with("64") ? 8 : element.ends_with("32") ? 4 : 1;
}

unsigned MapNote::descriptor_rank() const {
  unsigned rank = 0;
  if (StringRef(type).contains(" x array<3 x i64>"))
    after(type, "array<").take_while(isDigit).getAsInteger(10, rank);
  return rank;
}

// Three words; three for each dimension; and for a derived type, a pointer and a word.
int64_t MapNote::descriptor_bytes() const {
  const int64_t words =
      3 + (3 * int64_t{descriptor_rank()}) + (after(type, "i8,").contains("ptr") ? 2 : 0);
  return words * static_cast<int64_t>(sizeof(uint64_t));
}

// `!llvm.array<3 x array<4 x i32>>`
SmallVector<int64_t> MapNote::shape() const {
  SmallVector<int64_t> extents;
  StringRef rest = after(type, "!llvm.");
  for (int64_t extent = 0; rest.consume_front("array<") && !rest.consumeInteger(10, extent) &&
                           rest.consume_front(" x ");)
    extents.insert(extents.begin(), extent);
  return extents;
}

Notes::Notes(StringRef fir, StringRef mlir) : fir_(fir) {
  refusals = fir_.refusals;
  const Reader reader(*this, mlir);
}

} // namespace davit::flang
