! Stands in for Open MPI's module, which only the compiler that built it can read.
module mpi
  implicit none
  include 'mpif.h'
end module
