!mod$ v1 sum:f3ab19ea57d0a425
module md2
integer(4)::v(1_8:3_8)
end
