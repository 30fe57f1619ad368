// On the host device too, an object that the host made is to run the image's virtual functions,
// which use the device's variables. The code calls this for each pointer to a table, and for each
// to Flang's description of a type.

/// There is one for each place in a table of a mapped class. The runtime sets `host`.
struct Place {
  const void *host, *own;
};
extern const struct Place __start_davit_vtables[] __attribute__((weak, visibility("hidden")));
extern const struct Place __stop_davit_vtables[] __attribute__((weak, visibility("hidden")));

__attribute__((visibility("hidden"))) const void *__davit_own_table(const void *table) {
  for (const struct Place *place = __start_davit_vtables; place != __stop_davit_vtables; ++place)
    if (table && place->host == table)
      return place->own;
  return table;
}
