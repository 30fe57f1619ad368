// PoCL builds kernels in a folder under the user's home, and has no device if it cannot write
// there.
#pragma once

namespace davit::opencl {

/// Gives it another folder if need be. Called before the drivers start.
void find_pocl_a_cache();

} // namespace davit::opencl
