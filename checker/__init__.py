"""The proof kernel: does this proof establish this condition?"""
