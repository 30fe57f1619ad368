// Eigen's fixed-size matrices work in a region while the host's code stays vectorised.
// REQUIRES: has-eigen || !has-compiler
// BUILD: %cxx -isystem /usr/include/eigen3 -Wno-openmp-mapping -DNDEBUG %s -o %exe
#include "davit_test.h"

#include <Eigen/Core>

struct Body {
  char name;
  Eigen::Matrix4d turn;
  Eigen::Vector4d place;
};

static void move(Body &body) { body.place = (body.turn * body.place).cwiseAbs().normalized(); }

int main() {
  int on_device = 0;
  const Body start{'a', Eigen::Matrix4d::Identity() - Eigen::Matrix4d::Constant(0.3), {1, 2, 3, 4}};
  Body bodies[2] = {start, start};
#pragma omp target map(on_device, bodies)
  {
    on_device = ON_DEVICE;
    move(bodies[1]);
  }
  move(bodies[0]);
  CHECK_NEAR((bodies[0].place - bodies[1].place).norm(), 0, 1e-14);
  return test_result(on_device);
}
