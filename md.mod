!mod$ v1 sum:d0f1e836d9bd4514
module md
integer(4)::ma(1_8:3_8)
integer(4),allocatable::ml(:)
end
