#include "libomptarget/process/loaded_object.h"

#include "libomptarget/process/loader_list.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <ranges>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(performance-no-int-to-ptr): ELF tables hold addresses as numbers.
namespace davit {
namespace {

// Another thread may be editing it.
uint64_t value_of(const Elf64_Dyn *entry) {
  return __atomic_load_n(&entry->d_un.d_val, __ATOMIC_RELAXED);
}

// ThreadSanitizer keeps its notes on a library's constants in memory that cannot be written.
[[gnu::noinline, clang::disable_sanitizer_instrumentation]] void store(uint64_t &word,
                                                                       uint64_t value) {
  __atomic_store_n(&word, value, __ATOMIC_SEQ_CST);
}

/// The entries of a symbol table among which the name must be, by either kind of hash table.
std::ranges::iota_view<size_t, size_t> table_range(std::string_view name, const uint32_t *gnu,
                                                   const uint32_t *classic) {
  if (!gnu || gnu[0] == 0)
    return {0, classic ? classic[1] : 0};
  uint32_t hash = 5381;
  for (const unsigned char letter : name)
    hash = (hash * 33) + letter;
  const uint32_t *buckets = gnu + 4 + (size_t{2} * gnu[2]);
  const uint32_t *chains = buckets + gnu[0];
  const size_t first = buckets[hash % gnu[0]];
  if (first == 0)
    return {0, 0};
  size_t last = first;
  while (!(chains[last - gnu[1]] & 1))
    ++last;
  return {first, last + 1};
}

} // namespace

void LoadedObject::with_all(const std::function<void(std::span<const LoadedObject>)> &visit) {
  using Visit = std::remove_reference_t<decltype(visit)>;
  // The outer call keeps the loader's list as it is.
  loader_list::walk(
      [](dl_phdr_info *, size_t, void *function) {
        std::vector<LoadedObject> objects;
        loader_list::walk(
            [](dl_phdr_info *info, size_t, void *list) {
              static_cast<std::vector<LoadedObject> *>(list)->push_back(LoadedObject(*info));
              return 0;
            },
            &objects);
        (*static_cast<Visit *>(function))(objects);
        return 1;
      },
      const_cast<void *>(static_cast<const void *>(&visit)));
}

std::optional<LoadedObject> LoadedObject::first_to_define(const char *name) {
  std::optional<LoadedObject> first;
  with_all([&](std::span<const LoadedObject> objects) {
    for (const LoadedObject &object : objects)
      if (!first && object.definition(name))
        first = object;
  });
  return first;
}

std::optional<LoadedObject> LoadedObject::c_library() {
  return first_to_define("gnu_get_libc_version");
}

std::optional<LoadedObject> LoadedObject::containing(const void *address) {
  std::optional<LoadedObject> found;
  is_in_one_that(address, [&](const LoadedObject &object) {
    found = object;
    return true;
  });
  return found;
}

bool LoadedObject::is_in_one_that(const void *address,
                                  const std::function<bool(const LoadedObject &)> &test) {
  struct Search {
    const void *address;
    const std::function<bool(const LoadedObject &)> &test;
    bool passes = false;
  } search{address, test};
  loader_list::walk(
      [](dl_phdr_info *info, size_t, void *pointer) {
        auto &search = *static_cast<Search *>(pointer);
        const LoadedObject object(*info);
        if (!object.contains(search.address))
          return 0;
        search.passes = search.test(object);
        return 1;
      },
      &search);
  return search.passes;
}

const Elf64_Phdr *LoadedObject::segment_at(const void *address, uint32_t type) const {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - base_;
  for (const Elf64_Phdr &segment : segments_)
    if (segment.p_type == type && offset >= segment.p_vaddr &&
        offset - segment.p_vaddr < segment.p_memsz)
      return &segment;
  return nullptr;
}

bool LoadedObject::contains(const void *address) const { return segment_at(address, PT_LOAD); }

Elf64_Dyn *LoadedObject::dynamic_entry(int64_t tag) const {
  for (const Elf64_Phdr &segment : segments_) {
    if (segment.p_type != PT_DYNAMIC)
      continue;
    for (auto *entry = reinterpret_cast<Elf64_Dyn *>(base_ + segment.p_vaddr);
         entry->d_tag != DT_NULL; ++entry)
      if (entry->d_tag == tag)
        return entry;
  }
  return nullptr;
}

template <class T> T *LoadedObject::table(int64_t tag) const {
  const Elf64_Dyn *entry = dynamic_entry(tag);
  if (!entry)
    return nullptr;
  // The loader relocates some entries in place and leaves others as offsets.
  const uintptr_t value = value_of(entry);
  return reinterpret_cast<T *>(value < base_ ? base_ + value : value);
}

bool LoadedObject::overwrite(uint64_t &word, uint64_t value) const {
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  const uintptr_t page = reinterpret_cast<uintptr_t>(&word) & -page_size;
  const uint32_t flags = segment_at(&word, PT_LOAD)->p_flags;
  // The loader protects only the pages that end within RELRO.
  const Elf64_Phdr *relro = segment_at(&word, PT_GNU_RELRO);
  const bool read_only =
      !(flags & PF_W) || (relro && page + page_size <= base_ + relro->p_vaddr + relro->p_memsz);
  const int protection = PROT_READ | (flags & PF_X ? PROT_EXEC : 0);
  if (read_only && mprotect(reinterpret_cast<void *>(page), page_size, protection | PROT_WRITE))
    return false;
  store(word, value);
  if (read_only)
    mprotect(reinterpret_cast<void *>(page), page_size, protection);
  return true;
}

const void *LoadedObject::address() const {
  const auto first = std::ranges::find(segments_, uint32_t{PT_LOAD}, &Elf64_Phdr::p_type);
  return first == segments_.end() ? nullptr : reinterpret_cast<void *>(base_ + first->p_vaddr);
}

/// One for each version of the name.
std::vector<Elf64_Sym *> LoadedObject::symbols_named(const char *name) const {
  const char *names = table<const char>(DT_STRTAB);
  auto *symbols = table<Elf64_Sym>(DT_SYMTAB);
  std::vector<Elf64_Sym *> found;
  for (size_t i :
       table_range(name, table<const uint32_t>(DT_GNU_HASH), table<const uint32_t>(DT_HASH)))
    if (Elf64_Sym &symbol = symbols[i]; symbol.st_shndx != SHN_UNDEF &&
                                        ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
                                        std::strcmp(names + symbol.st_name, name) == 0)
      found.push_back(&symbol);
  return found;
}

void *LoadedObject::definition(const char *name) const {
  const std::vector<Elf64_Sym *> symbols = symbols_named(name);
  return symbols.empty() ? nullptr : reinterpret_cast<void *>(base_ + symbols.front()->st_value);
}

bool LoadedObject::imports(const char *name) const {
  const auto *gnu = table<const uint32_t>(DT_GNU_HASH);
  const auto *classic = table<const uint32_t>(DT_HASH);
  // Either table has a count there that covers the undefined symbols.
  const uint32_t *header = gnu ? gnu : classic;
  const char *names = table<const char>(DT_STRTAB);
  return std::ranges::any_of(std::span(table<const Elf64_Sym>(DT_SYMTAB), header ? header[1] : 0),
                             [&](const Elf64_Sym &symbol) {
                               return symbol.st_shndx == SHN_UNDEF &&
                                      std::strcmp(names + symbol.st_name, name) == 0;
                             });
}

std::vector<std::string_view> LoadedObject::needed() const {
  std::vector<std::string_view> libraries;
  const char *names = table<const char>(DT_STRTAB);
  for (const Elf64_Dyn *entry = dynamic_entry(DT_NEEDED); entry && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_NEEDED)
      libraries.emplace_back(names + value_of(entry));
  return libraries;
}

bool LoadedObject::needs(const LoadedObject &library) const {
  const std::string_view path = library.path_;
  const Elf64_Dyn *own_name = library.dynamic_entry(DT_SONAME);
  return std::ranges::any_of(needed(), [&](std::string_view name) {
    return name == path || name == path.substr(path.rfind('/') + 1) ||
           (own_name && name == library.table<const char>(DT_STRTAB) + value_of(own_name));
  });
}

bool LoadedObject::mentions(std::string_view text) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr &segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R &&
           memmem(reinterpret_cast<void *>(base_ + segment.p_vaddr), segment.p_filesz, text.data(),
                  text.size());
  });
}

std::span<uintptr_t> LoadedObject::initialised_variables() const {
  // Those that are read-only after relocation come first, or in a segment of their own.
  const Elf64_Phdr *data = nullptr;
  uintptr_t start = 0;
  for (const Elf64_Phdr &segment : segments_) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W))
      data = &segment;
    if (segment.p_type == PT_GNU_RELRO)
      start = segment.p_vaddr + segment.p_memsz;
  }
  if (!data)
    return {};
  start = (std::max(start, data->p_vaddr) + sizeof start - 1) & -sizeof start;
  const uintptr_t end = std::max(start, data->p_vaddr + data->p_filesz);
  return {reinterpret_cast<uintptr_t *>(base_ + start), (end - start) / sizeof start};
}

bool LoadedObject::can_be_edited() const {
  Elf64_Dyn *entry = dynamic_entry(DT_STRSZ);
  return entry && overwrite(entry->d_un.d_val, value_of(entry));
}

bool LoadedObject::redirect_symbol(const char *name, const void *replacement) const {
  const std::vector<Elf64_Sym *> symbols = symbols_named(name);
  return !symbols.empty() && std::ranges::all_of(symbols, [&](Elf64_Sym *symbol) {
    return overwrite(symbol->st_value, reinterpret_cast<uintptr_t>(replacement) - base_);
  });
}

template <class Visit> void LoadedObject::for_each_import(Visit visit) const {
  const char *names = table<const char>(DT_STRTAB);
  const auto *symbols = table<const Elf64_Sym>(DT_SYMTAB);
  for (const auto &[start, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
    const Elf64_Dyn *bytes = dynamic_entry(size);
    if (!bytes)
      continue;
    for (const Elf64_Rela &slot :
         std::span(table<const Elf64_Rela>(start), value_of(bytes) / sizeof(Elf64_Rela)))
      if (const size_t symbol = ELF64_R_SYM(slot.r_info); symbol != 0)
        visit(names + symbols[symbol].st_name,
              *reinterpret_cast<uint64_t *>(base_ + slot.r_offset));
  }
}

const void *LoadedObject::target_of_calls(const char *name) const {
  uint64_t target = 0;
  if (imports(name) || definition(name))
    for_each_import([&](const char *import, uint64_t &slot) {
      if (std::strcmp(import, name) == 0)
        target = std::atomic_ref(slot).load();
    });
  return reinterpret_cast<const void *>(target);
}

bool LoadedObject::redirect_imports(std::initializer_list<Redirection> redirections) const {
  bool complete = true;
  for_each_import([&](const char *import, uint64_t &slot) {
    for (const auto &[name, replacement] : redirections)
      if (std::strcmp(import, name) == 0)
        complete &= overwrite(slot, reinterpret_cast<uintptr_t>(replacement));
  });
  return complete;
}

bool LoadedObject::drop_initializers() const {
  // If they are running, the loader has read this already.
  Elf64_Dyn *bytes = dynamic_entry(DT_INIT_ARRAYSZ);
  return !bytes || overwrite(bytes->d_un.d_val, 0);
}

std::vector<LoadedObject::Finalizer> LoadedObject::take_finalizers() const {
  std::vector<Finalizer> taken;
  if (Elf64_Dyn *bytes = dynamic_entry(DT_FINI_ARRAYSZ)) {
    const std::span finalizers(table<const Finalizer>(DT_FINI_ARRAY),
                               value_of(bytes) / sizeof(Finalizer));
    if (overwrite(bytes->d_un.d_val, 0))
      taken.assign(finalizers.rbegin(), finalizers.rend());
  }
  // Libraries from old toolchains, libcuda among them, run their destructors from this one.
  if (Elf64_Dyn *single = dynamic_entry(DT_FINI)) {
    const auto finalizer = reinterpret_cast<Finalizer>(base_ + value_of(single));
    const Finalizer nothing = [] {};
    if (overwrite(single->d_un.d_ptr, reinterpret_cast<uintptr_t>(nothing) - base_))
      taken.push_back(finalizer);
  }
  return taken;
}

} // namespace davit
// NOLINTEND(performance-no-int-to-ptr)
