#ifndef HASH_H
#define HASH_H

unsigned hash(const char *key);

#endif
