!mod$ v1 sum:c71005027b123550
module shapes
integer(4)::scale
character(4_4,1)::labels(1_8:3_8)
type::shape
integer(4)::width=1_4
contains
procedure::area=>shape_area
procedure::widen
procedure::enter
end type
type,extends(shape)::box
integer(4)::height=2_4
contains
procedure::area=>box_area
end type
type,extends(box)::stack
integer(4),allocatable::layers(:)
contains
procedure::area=>stack_area
end type
type::scene
class(shape),allocatable::one
class(shape),allocatable::many(:)
class(*),allocatable::anything
character(:,1),allocatable::title
character(:,1),allocatable::names(:)
end type
contains
function shape_area(this)
class(shape),intent(in)::this
integer(4)::shape_area
end
function box_area(this)
class(box),intent(in)::this
integer(4)::box_area
end
function stack_area(this)
class(stack),intent(in)::this
integer(4)::stack_area
end
subroutine widen(this)
class(shape)::this
end
subroutine enter(this)
class(shape)::this
end
end
