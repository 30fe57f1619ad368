#include "libomptarget/process/loaded_object.h"

#include <atomic>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(performance-no-int-to-ptr): ELF tables hold addresses as numbers.
namespace davit {
namespace {

// Atomic like `overwrite`, which another thread may have applied here to an object since unloaded.
// Only the loader's own lock orders the two, and ThreadSanitizer cannot see that lock.
uint64_t value_of(const Elf64_Dyn *entry) {
  return __atomic_load_n(&entry->d_un.d_val, __ATOMIC_RELAXED);
}

} // namespace

std::vector<LoadedObject> LoadedObject::all() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info *info, size_t, void *list) {
        static_cast<std::vector<LoadedObject> *>(list)->push_back(LoadedObject(*info));
        return 0;
      },
      &objects);
  return objects;
}

std::optional<LoadedObject> LoadedObject::containing(const void *address) {
  struct Search {
    const void *address;
    std::optional<LoadedObject> found;
  } search{address, std::nullopt};
  dl_iterate_phdr(
      [](dl_phdr_info *info, size_t, void *pointer) {
        auto &search = *static_cast<Search *>(pointer);
        if (const LoadedObject object(*info); object.contains(search.address))
          search.found = object;
        return search.found ? 1 : 0;
      },
      &search);
  return search.found;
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
  std::atomic_ref(word).store(value);
  if (read_only)
    mprotect(reinterpret_cast<void *>(page), page_size, protection);
  return true;
}

bool LoadedObject::redirect_symbol(const char *name, const void *replacement) const {
  const char *names = table<const char>(DT_STRTAB);
  auto *symbol = table<Elf64_Sym>(DT_SYMTAB);
  while (std::strcmp(names + symbol->st_name, name) != 0)
    ++symbol;
  return overwrite(symbol->st_value, reinterpret_cast<uintptr_t>(replacement) - base_);
}

void LoadedObject::redirect_imports(std::initializer_list<Redirection> redirections) const {
  const char *names = table<const char>(DT_STRTAB);
  const auto *symbols = table<const Elf64_Sym>(DT_SYMTAB);
  for (const auto &[start, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
    const Elf64_Dyn *bytes = dynamic_entry(size);
    if (!bytes)
      continue;
    for (const Elf64_Rela &slot :
         std::span(table<const Elf64_Rela>(start), value_of(bytes) / sizeof(Elf64_Rela))) {
      const size_t symbol = ELF64_R_SYM(slot.r_info);
      if (symbol == 0)
        continue;
      for (const auto &[name, replacement] : redirections)
        if (std::strcmp(names + symbols[symbol].st_name, name) == 0)
          overwrite(*reinterpret_cast<uint64_t *>(base_ + slot.r_offset),
                    reinterpret_cast<uintptr_t>(replacement));
    }
  }
}

void LoadedObject::drop_initializers() const {
  // If they are running, the loader has read this already.
  if (Elf64_Dyn *bytes = dynamic_entry(DT_INIT_ARRAYSZ))
    overwrite(bytes->d_un.d_val, 0);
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
