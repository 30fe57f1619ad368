#pragma once

/// Its table belongs to classes.lib.cpp, for the sake of a function that only the host has.
struct Account {
  virtual long opened() const;
  virtual int balance() const { return cents; }
  int cents = 250;
};
