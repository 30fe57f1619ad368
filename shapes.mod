!mod$ v1 sum:085e14c1eba42e38
module shapes
type::shape
real(4)::w=1._4
contains
procedure::area=>shape_area
end type
type,extends(shape)::box
real(4)::h=2._4
contains
procedure::area=>box_area
end type
contains
function shape_area(s)
class(shape),intent(in)::s
real(4)::shape_area
end
function box_area(s)
class(box),intent(in)::s
real(4)::box_area
end
end
