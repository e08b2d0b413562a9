/* Libraries from different copies of the template must share no symbol. */
{
  global:
    portable_*;
  local:
    *;
};
