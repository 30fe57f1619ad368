#include "test/drivers/hsa_sim/gfx90a/dispatch.h"

#include "common/support/text.h"
#include "test/drivers/hsa_sim/clock.h"
#include "test/drivers/hsa_sim/gfx90a/bits.h"
#include "test/drivers/hsa_sim/runtime.h"

#include <algorithm>
#include <utility>

namespace davit::sim {
namespace {

/// Waves take turns of this many instructions, so that one may wait for another, and a race
/// between them can show.
constexpr unsigned kTurn = 1009;
constexpr uint64_t kScratchBase = uint64_t{0x7000} << 32;
/// What registers and LDS hold before a kernel writes them.
constexpr uint8_t kJunk = 0xa5;

using Triple = std::array<u32, 3>;

class Grid {
public:
  explicit Grid(const Dispatch &dispatch)
      : dispatch_(dispatch), packet_(dispatch.packet), global_(dispatch.agent),
        size_{packet_.grid_size_x, packet_.grid_size_y, packet_.grid_size_z},
        group_size_{packet_.workgroup_size_x, packet_.workgroup_size_y, packet_.workgroup_size_z} {}

  void run(std::span<Group> units) {
    for (Group &group : units)
      group.active = false;
    static const uint64_t limit = number_from("HSA_SIM_KERNEL_SECONDS");
    const uint64_t started = ticks_now();
    for (bool busy = true; busy;) {
      busy = false;
      for (Group &group : units) {
        if (!group.active && !all_started_)
          start(group);
        if (group.active)
          take_turns(group);
        busy |= group.active || !all_started_;
      }
      global_.forget_if_changed();
      if (limit > 0 && ticks_now() - started > limit * kTicksPerSecond)
        throw Fault{Fault::Kind::Trap, "out of time" + positions(units)};
    }
  }

private:
  /// Where each wave is, as an offset from the kernel's entry.
  std::string positions(std::span<const Group> units) const {
    const u64 entry = packet_.kernel_object + dispatch_.descriptor.entry_offset;
    std::string lines;
    for (const Group &group : units)
      for (const auto &wave : group.waves)
        if (group.active && wave->state != Wave::State::Ended)
          lines += formatted("\n  unit %td, EXEC %016" PRIx64 ", at %+" PRId64 " before `%s`",
                             &group - units.data(), wave->exec(), i64(wave->pc - entry),
                             dispatch_.program->at(wave->pc).text.c_str());
    return lines;
  }

  void start(Group &group) {
    Triple extent;
    for (unsigned i = 0; i < 3; ++i)
      extent[i] = std::min(group_size_[i], size_[i] - next_[i] * group_size_[i]);
    const u32 threads = extent[0] * extent[1] * extent[2];
    const u32 wave_count = (threads + kLanes - 1) / kLanes;
    group.memory.assign(round_up(packet_.group_segment_size, 16), kJunk);
    while (group.waves.size() < wave_count)
      group.waves.push_back(std::make_unique_for_overwrite<Wave>());
    for (u32 index = 0; index < group.waves.size(); ++index) {
      Wave &wave = *group.waves[index];
      wave.state = index < wave_count ? Wave::State::Running : Wave::State::Ended;
      if (index >= wave_count)
        continue;
      wave.group_memory = group.memory;
      reset(wave, index);
      place_lanes(wave, index * kLanes, threads, extent);
    }
    group.active = true;
    advance();
  }

  void advance() {
    for (unsigned i = 0; i < 3; ++i) {
      if (u64{++next_[i]} * group_size_[i] < size_[i])
        return;
      next_[i] = 0;
    }
    all_started_ = true;
  }

  /// The initial registers, in the order of "Initial Kernel Execution State" in LLVM's guide.
  void reset(Wave &wave, u32 index) {
    const KernelDescriptor &kernel = dispatch_.descriptor;
    const u32 private_size = round_up(packet_.private_segment_size, 16);
    const u32 scratch_offset = (index + 1) * private_size * kLanes;
    if (private_size != wave.private_size)
      wave.private_memory =
          std::make_unique_for_overwrite<uint8_t[]>(size_t{private_size} * kLanes);
    wave.private_size = private_size;
    wave.scratch_base = kScratchBase + scratch_offset;
    wave.global = &global_;
    wave.pc = packet_.kernel_object + kernel.entry_offset;
    wave.mode = bit_field(kernel.resources1, 12, 8);
    wave.indexed_operands = 0;
    std::memset(wave.sgpr.data(), kJunk, sizeof wave.sgpr);

    unsigned next = 0;
    const auto provide = [&](bool wanted, u64 value, unsigned registers) {
      if (wanted)
        std::memcpy(&wave.sgpr[std::exchange(next, next + registers)], &value,
                    registers == 1 ? 4 : 8);
    };
    provide(kernel.properties & 1, kScratchBase, 4);
    provide(kernel.properties & 2, dispatch_.packet_address, 2);
    provide(kernel.properties & 4, dispatch_.queue_address, 2);
    provide(kernel.properties & 8, reinterpret_cast<u64>(packet_.kernarg_address), 2);
    provide(kernel.properties & 16, dispatch_.packet_index, 2);
    provide(kernel.properties & 32, kScratchBase, 2);
    provide(kernel.properties & 64, private_size, 1);
    next = bit_field(kernel.resources2, 1, 5);
    for (unsigned i = 0; i < 3; ++i)
      provide(kernel.resources2 >> (7 + i) & 1, next_[i], 1);
    provide(kernel.resources2 >> 10 & 1, 0, 1);
    provide(kernel.resources2 & 1, scratch_offset, 1);
  }

  /// gfx90a packs the three work-item ids into v0.
  void place_lanes(Wave &wave, u32 first, u32 threads, Triple extent) const {
    const u32 lanes = std::min(threads - first, kLanes);
    const u32 wanted_bits = 10 * (bit_field(dispatch_.descriptor.resources2, 11, 2) + 1);
    wave.set_pair(kExec, ~u64{0} >> (kLanes - lanes));
    for (u32 lane = 0; lane < lanes; ++lane) {
      const u32 row = (first + lane) / extent[0];
      const u32 ids = (first + lane) % extent[0] | row % extent[1] << 10 | row / extent[1] << 20;
      wave.vgpr[0][lane] = bit_field(ids, 0, wanted_bits);
    }
  }

  void take_turns(Group &group) {
    const auto any = [&](Wave::State state) {
      return std::ranges::any_of(group.waves, [=](auto &wave) { return wave->state == state; });
    };
    const auto resume = [&](Wave::State state) {
      for (const auto &wave : group.waves)
        if (wave->state == state)
          wave->state = Wave::State::Running;
    };
    for (const auto &wave : group.waves)
      take_turn(*wave);
    resume(Wave::State::Yielded);
    // A barrier does not wait for waves that have ended.
    if (!any(Wave::State::Running))
      resume(Wave::State::AtBarrier);
    group.active = any(Wave::State::Running);
  }

  void take_turn(Wave &wave) const {
    Program &program = *dispatch_.program;
    const Instruction *instruction = nullptr;
    try {
      for (unsigned left = kTurn; left > 0 && wave.state == Wave::State::Running; --left) {
        instruction = &program.at(wave.pc);
        wave.pc += instruction->size;
        instruction->execute(wave, *instruction);
      }
    } catch (Fault &fault) {
      if (instruction)
        fault.reason += ", at `" + instruction->text + "`";
      throw;
    }
  }

  const Dispatch &dispatch_;
  const hsa_kernel_dispatch_packet_t &packet_;
  AddressSpace global_;
  Triple size_;
  Triple group_size_;
  Triple next_{};
  bool all_started_ = false;
};

} // namespace

Program::~Program() {
  for (const auto &instruction : decoded_)
    delete instruction.load();
}

const Instruction &Program::decode_at(uint64_t pc) {
  const uint64_t offset = pc - address_;
  if (offset / 4 >= decoded_.size())
    throw Fault{Fault::Kind::Memory, "a jump out of the code", pc};
  std::unique_ptr<Instruction> fresh = decode(code_.subspan(offset));
  if (!fresh->execute)
    fatal("unknown opcode or modifier: %s", fresh->text.c_str());
  const Instruction *known = nullptr;
  return decoded_[offset / 4].compare_exchange_strong(known, fresh.get()) ? *fresh.release()
                                                                          : *known;
}

std::optional<Fault> run(const Dispatch &dispatch, std::span<Group> units) {
  try {
    Grid(dispatch).run(units);
    return std::nullopt;
  } catch (const Fault &fault) {
    return fault;
  }
}

} // namespace davit::sim
