!mod$ v1 sum:11be47c573019bfd
module m
type::shape
real(4)::w=1._4
real(4),allocatable::a(:)
contains
procedure::area
procedure::run
procedure::run2
end type
type::holder
class(shape),allocatable::one
class(shape),allocatable::many(:)
class(*),allocatable::any
character(:,1),allocatable::text
end type
contains
function area(s)
class(shape),intent(in)::s
real(4)::area
end
subroutine run(this)
class(shape)::this
end
subroutine run2(this)
class(shape)::this
end
subroutine go(h,u,v)
type(holder)::h
class(*)::u
class(shape)::v(:)
end
end
