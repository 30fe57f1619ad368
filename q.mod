!mod$ v1 sum:82233fcb44576fb9
module q
logical(4)::omp
type::t1
integer(4)::y
integer(4)::x(1_8:3_8)
end type
type::t2
integer(4),allocatable::x(:)
end type
contains
subroutine touch()
end
subroutine sfdu(n,m,v)
integer(4)::n
integer(4)::m
integer(4)::v(2_8:)
end
end
